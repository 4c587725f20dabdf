//! Where a path leads, however it is spelled.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Linux follows no more.
const MAX_LINKS: usize = 40;

/// Equal for all the paths of one regular file. Devices and pipes have none, since writing to one replaces nothing.
#[derive(PartialEq, Eq)]
pub struct Identity {
    device: u64,
    inode: u64,
    /// For a file that is yet to be made: its name. The numbers are then its folder's.
    name: Option<OsString>,
}

impl Identity {
    pub fn of_path(path: &Path) -> Option<Self> {
        if let Ok(found) = fs::metadata(path) {
            return Self::of(&found);
        }
        let path = replaceable(path).ok()??;
        let folder = fs::metadata(path.parent()?).ok()?;
        Some(Self { device: folder.dev(), inode: folder.ino(), name: Some(path.file_name()?.into()) })
    }

    /// The file that the shell has put behind a standard stream.
    pub fn of_stream(stream: BorrowedFd) -> Option<Self> {
        Self::of(&File::from(stream.try_clone_to_owned().ok()?).metadata().ok()?)
    }

    fn of(found: &Metadata) -> Option<Self> {
        found.is_file().then(|| Self { device: found.dev(), inode: found.ino(), name: None })
    }
}

/// The name that a new file must take to stand at `path`, past any links. None for what can only be written to.
pub fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => return Ok(None),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    // `canonicalize` fails on a link to a file that is yet to be made.
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let is_folder = path.as_os_str().as_bytes().ends_with(b"/");
        let (Some(folder), Some(name), false) = (path.parent(), path.file_name(), is_folder) else {
            return Err(ErrorKind::IsADirectory.into());
        };
        let folder = fs::canonicalize(folder)?;
        // Here are the links to open files, such as /dev/stdout. Their owner would go on writing to the old file.
        if folder.starts_with("/proc") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Some(folder.join(name))),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
