//! Writes a command's output, so that a failure leaves an existing file as it was.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// `-` is standard output.
pub fn write(path: &Path, contents: &[u8]) -> Result<()> {
    let written = match fs::metadata(path) {
        _ if path == "-" => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
        // Renaming would put a file in the place of a device or a pipe.
        Ok(existing) if !existing.is_file() => fs::write(path, contents),
        Ok(existing) => path.canonicalize().and_then(|file| replace(&file, contents, existing.permissions())),
        Err(_) => replace(path, contents, Permissions::from_mode(0o666)),
    };
    written.with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, contents: &[u8], permissions: Permissions) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(contents)?;
    file.persist(path)?;
    Ok(())
}
