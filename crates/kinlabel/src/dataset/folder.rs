//! Lists the images below a folder.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::names;
use crate::data::limits;
use crate::error::{check_limit, first_few, require};
use crate::formats::extension;
use crate::understood::{Understood, counted};
use crate::{Error, Result, Run};

const DECODED_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "tif", "tiff", "bmp", "gif", "heic", "heif", "hif", "pbm",
    "pgm", "ppm", "pnm",
];
/// These count as images too, so that each such file gets a `skipped` row and does not vanish.
const UNDECODED_EXTENSIONS: &[&str] = &["avif", "jxl", "jp2"];
const VIDEO_EXTENSIONS: &[&str] = &["3gp", "avi", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg", "mts", "webm", "wmv"];
const CAMERA_RAW_EXTENSIONS: &[&str] = &["arw", "cr2", "cr3", "dng", "nef", "nrw", "orf", "pef", "raf", "rw2", "srw"];

/// Whether a lower-case extension is an image's.
pub fn is_image_extension(extension: &str) -> bool {
    DECODED_EXTENSIONS.contains(&extension) || UNDECODED_EXTENSIONS.contains(&extension)
}

/// Whether a file with this path below a folder would count as an image. This is for listing object storage.
pub fn is_image(id: &str) -> bool {
    is_image_extension(&extension(id.as_ref())) && !id.split('/').any(|name| Ignored::by_name(name).is_some())
}

/// A kind of file or folder that is passed over.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ignored {
    Video,
    CameraRaw,
    OtherFile,
    Hidden,
    SystemFolder,
    OurOutput,
    Repeat,
    UnreadableFolder,
}

impl Ignored {
    /// What is passed over for its name alone, with all that it holds.
    fn by_name(name: &str) -> Option<Self> {
        if name.starts_with('.') {
            return Some(Self::Hidden);
        }
        names::SYSTEM_FOLDERS.contains(name).then_some(Self::SystemFolder)
    }

    /// The kind of a file with this lower-case extension, unless it is an image.
    fn by_extension(extension: &str) -> Option<Self> {
        match extension {
            _ if is_image_extension(extension) => None,
            _ if VIDEO_EXTENSIONS.contains(&extension) => Some(Self::Video),
            _ if CAMERA_RAW_EXTENSIONS.contains(&extension) => Some(Self::CameraRaw),
            _ => Some(Self::OtherFile),
        }
    }

    /// Says how many there were, and names a few.
    fn describe(self, ids: &[String]) -> String {
        let noun = match self {
            Self::Video => "video",
            Self::CameraRaw => "camera raw file",
            Self::OtherFile => "other file",
            Self::Hidden => "hidden name",
            Self::SystemFolder => "system folder",
            Self::OurOutput => "kinlabel output folder",
            Self::Repeat => "repeat",
            Self::UnreadableFolder => "unreadable folder",
        };
        format!("{} ({})", counted(ids.len(), noun), first_few(ids.iter().sorted()))
    }
}

/// Image files with their ids.
#[derive(Default)]
pub struct ImageFolder {
    pub ids: Vec<String>,
    /// One for each id.
    pub paths: Vec<PathBuf>,
    /// Further ids by which links reach an image, each with the image's number.
    pub aliases: Vec<(String, usize)>,
    /// The number of other files and folders.
    pub passed_over: usize,
}

/// The images below `root`, in byte order of their ids, which are their paths from there.
///
/// # Errors
/// If `root` cannot be read, or holds no images or too many.
pub fn list(root: &Path, run: &Run) -> Result<ImageFolder> {
    let mut walk = Walk::default();
    let real_root = fs::canonicalize(root).map_err(Error::reading(root))?;
    walk.read_folder("", root, &real_root, run).map_err(Error::reading(root))?;
    walk.follow_links(run);

    check_limit("images", walk.images.len(), limits::ITEMS, "split them").map_err(|error| error.in_file(root))?;
    require!(
        !walk.images.is_empty(),
        "there are no images below {}; kinlabel reads JPEG, PNG, WebP, TIFF, BMP, GIF and HEIC files",
        root.display()
    );
    let passed_over = walk.passed_over.iter().map(|(kind, ids)| kind.describe(ids)).collect();
    run.understood(Understood { passed_over, ..Understood::new("images", root, walk.images.len()) });
    Ok(walk.finish())
}

/// Images that were named one by one, in that order. Each has its path as its id.
///
/// # Errors
/// [`Error::Read`] if one does not exist.
pub fn named(given: &[PathBuf], run: &Run) -> Result<ImageFolder> {
    let paths = given.iter().unique().cloned().collect_vec();
    for path in &paths {
        fs::metadata(path).map_err(Error::reading(path))?;
    }
    let id_of = |path: &PathBuf| name_as_text(path.as_os_str());
    let ids = paths.iter().map(id_of).collect_vec();
    let repeats = given.iter().duplicates().map(id_of).collect_vec();
    let passed_over = Vec::from_iter((!repeats.is_empty()).then(|| Ignored::Repeat.describe(&repeats)));
    run.understood(Understood { passed_over, ..Understood::new("images", first_few(&ids).as_ref(), ids.len()) });
    Ok(ImageFolder { ids, paths, ..ImageFolder::default() })
}

/// A file, folder or link, as the walk came upon it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    id: String,
    path: PathBuf,
}

/// A further id of the image that has `image_id`.
struct Alias {
    id: String,
    image_id: String,
}

/// What has been found so far. A real path is one without links.
#[derive(Default)]
struct Walk {
    /// The images, by their real paths.
    images: HashMap<PathBuf, Found>,
    aliases: Vec<Alias>,
    /// The real paths of the folders that have been read.
    visited: HashSet<PathBuf>,
    /// Links wait until every real file is known, so that an image gets the id of its own place.
    links: VecDeque<Found>,
    /// The ids of everything else.
    passed_over: BTreeMap<Ignored, Vec<String>>,
}

impl Walk {
    /// Adds what is in a folder, under ids that start with `prefix`.
    fn read_folder(&mut self, prefix: &str, path: &Path, real: &Path, run: &Run) -> io::Result<()> {
        self.visited.insert(real.into());
        let mut entries: Vec<DirEntry> = fs::read_dir(path)?.try_collect()?;
        entries.sort_by_cached_key(DirEntry::file_name);
        for entry in entries {
            let kind = entry.file_type()?;
            let name = entry.file_name();
            let text = name_as_text(&name);
            let found = Found { id: format!("{prefix}{text}"), path: entry.path() };
            if let Some(ignored) = Ignored::by_name(&text) {
                self.pass_over(ignored, found.id);
            } else if kind.is_symlink() {
                self.links.push_back(found);
            } else {
                self.add(found, real.join(name), kind, run);
            }
        }
        Ok(())
    }

    fn follow_links(&mut self, run: &Run) {
        while let Some(link) = self.links.pop_front() {
            // A broken link keeps its own path, and becomes an image that is skipped later.
            let real = fs::canonicalize(&link.path).unwrap_or_else(|_| link.path.clone());
            match fs::metadata(&real) {
                Ok(metadata) => self.add(link, real, metadata.file_type(), run),
                Err(_) => self.add_file(link, real),
            }
        }
    }

    fn add(&mut self, found: Found, real: PathBuf, kind: FileType, run: &Run) {
        if kind.is_dir() {
            self.add_folder(found, &real, run);
        } else {
            // A pipe with the name of an image becomes one that is skipped later.
            self.add_file(found, real);
        }
    }

    fn add_folder(&mut self, folder: Found, real: &Path, run: &Run) {
        let Found { id, path } = folder;
        // A link to a folder above one that we are in would bring in everything beside it.
        let leads_upwards = || path.is_symlink() && self.visited.iter().any(|visited| visited.starts_with(real));
        if is_our_output(&path) {
            self.pass_over(Ignored::OurOutput, id);
        } else if self.visited.contains(real) || leads_upwards() {
            self.pass_over(Ignored::Repeat, id);
        } else if let Err(error) = self.read_folder(&format!("{id}/"), &path, real, run) {
            run.notice(format!("cannot read the folder {id}: {error}"));
            self.pass_over(Ignored::UnreadableFolder, id);
        }
    }

    fn add_file(&mut self, file: Found, real: PathBuf) {
        if let Some(ignored) = Ignored::by_extension(&extension(&file.path)) {
            self.pass_over(ignored, file.id);
            return;
        }
        match self.images.entry(real) {
            Entry::Vacant(place) => {
                place.insert(file);
            }
            Entry::Occupied(image) => {
                self.aliases.push(Alias { id: file.id.clone(), image_id: image.get().id.clone() });
                self.pass_over(Ignored::Repeat, file.id);
            }
        }
    }

    fn pass_over(&mut self, kind: Ignored, id: String) {
        self.passed_over.entry(kind).or_default().push(id);
    }

    fn finish(self) -> ImageFolder {
        let images = self.images.into_values().sorted_unstable();
        let (ids, paths): (Vec<String>, Vec<PathBuf>) = images.map(|image| (image.id, image.path)).unzip();
        let number_of = |image_id: &String| ids.partition_point(|id| id < image_id);
        let aliases = self.aliases.into_iter().map(|alias| (alias.id, number_of(&alias.image_id))).collect();
        ImageFolder { ids, paths, aliases, passed_over: self.passed_over.values().map(Vec::len).sum() }
    }
}

/// Whether a folder holds an export or the results of a run.
fn is_our_output(folder: &Path) -> bool {
    let holds = |name: &str| folder.join(name).exists();
    holds(names::EXPORT_MARKER) || names::RESULT_MARKERS.into_iter().all(holds)
}

/// A file name as text, with each byte that is not UTF-8 spelled out so that two names never share an id.
fn name_as_text(name: &OsStr) -> String {
    let mut text = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        for byte in chunk.invalid() {
            text += &format!("%{byte:02X}");
        }
    }
    text
}
