//! The dialects: typed views, verifiers, folders and canonicalization.
