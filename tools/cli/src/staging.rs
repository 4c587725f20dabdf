//! Replaces a file in two steps, of which only the first is likely to fail, and the second can be undone.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// A file's next contents, complete and beside it.
pub struct Staged {
    path: PathBuf,
    contents: TempPath,
}

/// A file that has been replaced.
pub struct Committed {
    path: PathBuf,
    earlier: Option<TempPath>,
}

impl Staged {
    pub fn new(path: PathBuf, bytes: &[u8]) -> io::Result<Self> {
        let mut contents = beside(&path, |temporary| File::create_new(temporary))?;
        if let Ok(earlier) = fs::metadata(&path) {
            contents.as_file().set_permissions(earlier.permissions())?;
        }
        contents.as_file_mut().write_all(bytes)?;
        Ok(Self { path, contents: contents.into_temp_path() })
    }

    pub fn commit(self) -> io::Result<Committed> {
        let Self { path, contents } = self;
        // Some file systems have no hard links.
        let keep = |copy: &Path| match fs::hard_link(&path, copy) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => fs::copy(&path, copy).map(drop),
            linked => linked,
        };
        let earlier = path.exists().then(|| beside(&path, keep)).transpose()?.map(NamedTempFile::into_temp_path);
        contents.persist(&path).map_err(|failure| failure.error)?;
        Ok(Committed { path, earlier })
    }
}

impl Committed {
    pub fn undo(self) -> io::Result<()> {
        match self.earlier {
            Some(earlier) => earlier.persist(&self.path).map_err(|failure| failure.error),
            None => fs::remove_file(&self.path),
        }
    }
}

/// Unlike those of `tempfile_in`, the errors do not name the temporary file.
fn beside<T>(path: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(".dotile-").make_in(path.parent().unwrap_or(path), make)
}
