//! Lists the images below a folder.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::data::limits;
use crate::error::first_few;
use crate::error::require;
use crate::formats::extension;
use crate::{Error, Result, Run};

/// A file of this name marks a folder of links that kinlabel made.
pub const EXPORT_MARKER: &str = ".kinlabel-export";

/// Whether a lower-case extension is an image's. Formats that we cannot decode count too, so that each such file gets
/// a `skipped` row rather than vanishing.
pub fn is_image_extension(extension: &str) -> bool {
    const READ: &[&str] = &[
        "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "tif", "tiff", "bmp", "gif", "heic", "heif", "pbm", "pgm",
        "ppm", "pnm",
    ];
    const UNREAD: &[&str] = &["avif", "jxl", "jp2"];
    READ.contains(&extension) || UNREAD.contains(&extension)
}

/// Whether a file with this path below a folder would count as an image. This is for listing object storage.
pub fn is_image(id: &str) -> bool {
    is_image_extension(&extension(id.as_ref())) && !id.split('/').any(is_hidden)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || ["__MACOSX", "@eaDir", "$RECYCLE.BIN"].contains(&name)
}

/// The images below a folder, in byte order of their ids.
#[derive(Default)]
pub struct ImageFolder {
    pub ids: Vec<String>,
    pub paths: Vec<PathBuf>,
    /// Further ids by which links reach an image.
    pub aliases: Vec<(String, usize)>,
    /// The number of other files and folders.
    pub passed_over: usize,
}

#[derive(Default)]
struct Walk {
    /// Each image's id and path, by its real path.
    images: HashMap<PathBuf, (String, PathBuf)>,
    aliases: Vec<(String, PathBuf)>,
    visited: HashSet<PathBuf>,
    /// Links wait until every real file is known, so that an image gets the id of its own place.
    links: VecDeque<(String, PathBuf)>,
    passed_over: Vec<String>,
}

pub fn list(root: &Path, run: &Run) -> Result<ImageFolder> {
    let mut walk = Walk::default();
    walk.folder("", root, fs::canonicalize(root).map_err(Error::reading(root))?, run).map_err(Error::reading(root))?;
    while let Some((id, path)) = walk.links.pop_front() {
        // A broken link keeps its own path, and becomes a skipped image.
        let real = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let kind = fs::metadata(&real).ok().map(|about| about.file_type());
        walk.entry(id, path, real, kind, run);
    }
    require!(
        walk.images.len() <= limits::ITEMS,
        "{} holds more images than the limit of {}",
        root.display(),
        limits::ITEMS
    );
    require!(
        !walk.images.is_empty(),
        "there are no images below {}; kinlabel reads JPEG, PNG, WebP, TIFF, BMP, GIF and HEIC files",
        root.display()
    );
    if !walk.passed_over.is_empty() {
        let (count, examples) = (walk.passed_over.len(), first_few(walk.passed_over.iter().sorted()));
        run.notice(format!("passed over {count} hidden, repeated or other files and folders: {examples}"));
    }
    let mut folder = ImageFolder { passed_over: walk.passed_over.len(), ..ImageFolder::default() };
    (folder.ids, folder.paths) = walk.images.values().cloned().sorted_unstable().unzip();
    let item = |real: &PathBuf| folder.ids.partition_point(|id| *id < walk.images[real].0);
    folder.aliases = walk.aliases.iter().map(|(alias, real)| (alias.clone(), item(real))).collect();
    Ok(folder)
}

/// Images that were named one by one, in that order. Each has its path as its id.
pub fn named(paths: &[PathBuf]) -> Result<ImageFolder> {
    let paths = paths.iter().unique().cloned().collect_vec();
    paths.iter().try_for_each(|path| fs::metadata(path).map(drop).map_err(Error::reading(path)))?;
    let ids = paths.iter().map(|path| readable(path.as_os_str().as_encoded_bytes())).collect();
    Ok(ImageFolder { ids, paths, ..ImageFolder::default() })
}

impl Walk {
    fn folder(&mut self, prefix: &str, path: &Path, real: PathBuf, run: &Run) -> std::io::Result<()> {
        self.visited.insert(real.clone());
        let mut entries: Vec<fs::DirEntry> = fs::read_dir(path)?.try_collect()?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let text = readable(name.as_encoded_bytes());
            let id = format!("{prefix}{text}");
            if is_hidden(&text) {
                self.passed_over.push(id);
            } else if kind.is_symlink() {
                self.links.push_back((id, entry.path()));
            } else {
                self.entry(id, entry.path(), real.join(name), Some(kind), run);
            }
        }
        Ok(())
    }

    fn entry(&mut self, id: String, path: PathBuf, real: PathBuf, kind: Option<fs::FileType>, run: &Run) {
        if kind.is_some_and(|kind| kind.is_dir()) {
            let ours = path.join(EXPORT_MARKER).exists()
                || ["settings.toml", "summary.json"].iter().all(|name| path.join(name).exists());
            // A link to a folder above one that we are in would bring in everything beside it.
            let encloses = || path.is_symlink() && self.visited.iter().any(|seen| seen.starts_with(&real));
            if ours || self.visited.contains(&real) || encloses() {
                self.passed_over.push(id);
            } else if let Err(error) = self.folder(&format!("{id}/"), &path, real, run) {
                run.notice(format!("cannot read the folder {id}: {error}"));
            }
        } else if !is_image_extension(&extension(&path)) || kind.is_some_and(|kind| !kind.is_file()) {
            self.passed_over.push(id);
        } else if let Entry::Vacant(place) = self.images.entry(real.clone()) {
            place.insert((id, path));
        } else {
            self.aliases.push((id.clone(), real));
            self.passed_over.push(id);
        }
    }
}

/// A file name as text, with each byte that is not UTF-8 spelled out so that two names never share an id.
fn readable(name: &[u8]) -> String {
    let spelled = |chunk: std::str::Utf8Chunk| {
        format!("{}{}", chunk.valid(), chunk.invalid().iter().map(|byte| format!("%{byte:02X}")).join(""))
    };
    name.utf8_chunks().map(spelled).collect()
}
