//! Reading inputs and writing outputs. The path `-` is standard input or output.

use anyhow::{Context, Result};
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// One more than the most that the parser takes, so that it refuses a longer input without our reading it all.
const MAX_READ: u64 = dotile_ir::MAX_INPUT_BYTES as u64 + 1;

pub fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// The name that messages give an input, and its text. Bytes that are not UTF-8 become U+FFFD.
pub fn read_text(path: &Path) -> Result<(String, String)> {
    let name = if is_standard(path) { "<stdin>".into() } else { path.display().to_string() };
    let read = || {
        let source: Box<dyn Read> = if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = vec![];
        source.take(MAX_READ).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().with_context(|| format!("cannot read {name}"))?;
    Ok((name, String::from_utf8_lossy(&bytes).into_owned()))
}

/// Replaces a file in one step, so that a failure leaves it as it was.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if !is_standard(path) {
        return replace(path, bytes).with_context(|| format!("cannot write {}", path.display()));
    }
    match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|found| !found.is_file()) {
        // A device or a pipe cannot be replaced.
        return fs::write(path, bytes);
    }
    let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let permissions = existing.map_or(Permissions::from_mode(0o666), |found| found.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(path.parent().unwrap_or(&path))?;
    file.write_all(bytes)?;
    file.persist(&path).map(drop).map_err(|failure| failure.error)
}
