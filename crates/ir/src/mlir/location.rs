//! Where an op came from.

use super::{Context, ffi, handle, owned, string_ref};
use mlir_sys as sys;

handle! { Loc(MlirLocation), mlirLocationPrint }

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Context {
    pub fn line_loc(self, file: &str, line: u32) -> Loc {
        Loc(ffi!(sys::mlirLocationFileLineColGet(self.0, string_ref(file), line, 0)))
    }

    pub fn unknown_loc(self) -> Loc {
        Loc(ffi!(sys::mlirLocationUnknownGet(self.0)))
    }
}

impl Loc {
    pub fn context(self) -> Context {
        Context(ffi!(sys::mlirLocationGetContext(self.0)))
    }

    /// This location under a variable's name.
    pub fn named(self, name: &str) -> Loc {
        Loc(ffi!(sys::mlirLocationNameGet(self.context().0, string_ref(name), self.0)))
    }

    /// This location with an attribute attached, such as a debug scope.
    pub fn with_metadata(self, metadata: super::Attr) -> Loc {
        Loc(ffi!(sys::mlirLocationFusedGet(self.context().0, 1, &raw const self.0, metadata.0)))
    }

    /// The first line of a file that it mentions; for a call, the callee's.
    pub fn source_line(self) -> Option<SourceLine> {
        let Loc(raw) = self.parts().find(|part| ffi!(sys::mlirLocationIsAFileLineColRange(part.0)))?;
        Some(SourceLine {
            file: owned(ffi!(sys::mlirIdentifierStr(sys::mlirLocationFileLineColRangeGetFilename(raw)))),
            line: ffi!(sys::mlirLocationFileLineColRangeGetStartLine(raw)) as u32,
            column: ffi!(sys::mlirLocationFileLineColRangeGetStartColumn(raw)) as u32,
        })
    }

    /// The place in `file` that it mentions; for calls, the innermost.
    pub fn innermost_in(self, file: &str) -> Option<Loc> {
        let mut places = self.parts().filter(|part| ffi!(sys::mlirLocationIsAFileLineColRange(part.0)));
        places.find(|place| place.source_line().is_some_and(|line| line.file == file))
    }

    /// The name of the source program's variable.
    pub fn name(self) -> Option<String> {
        let Loc(raw) = self.parts().find(|part| ffi!(sys::mlirLocationIsAName(part.0)))?;
        Some(owned(ffi!(sys::mlirIdentifierStr(sys::mlirLocationNameGetName(raw)))))
    }

    /// This location and those within it. Shared parts can make that list exponential, so it is cut short.
    fn parts(self) -> impl Iterator<Item = Loc> {
        let mut pending = vec![self.0];
        let next = move || {
            let raw = pending.pop()?;
            if ffi!(sys::mlirLocationIsAName(raw)) {
                pending.push(ffi!(sys::mlirLocationNameGetChildLoc(raw)));
            } else if ffi!(sys::mlirLocationIsACallSite(raw)) {
                pending
                    .extend(ffi!([sys::mlirLocationCallSiteGetCaller(raw), sys::mlirLocationCallSiteGetCallee(raw)]));
            } else if ffi!(sys::mlirLocationIsAFused(raw)) {
                let mut fused = vec![raw; ffi!(sys::mlirLocationFusedGetNumLocations(raw)) as usize];
                ffi!(sys::mlirLocationFusedGetLocations(raw, fused.as_mut_ptr()));
                pending.extend(fused.into_iter().rev());
            }
            Some(Loc(raw))
        };
        std::iter::from_fn(next).take(256)
    }
}
