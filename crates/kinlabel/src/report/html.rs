//! A page as one file: the modules and style sheet of `assets/`, with its data as JSON.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use serde::Serialize;
use serde_json::json;

/// The name of a report in a folder of results.
pub const FILE_NAME: &str = "report.html";
/// A page's title lies within this many bytes of its start.
const HEAD_BYTES: u64 = 1024;

/// The names and code of these modules of `assets/`.
macro_rules! modules {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("assets/", $name, ".js")))),+] };
}
pub(super) use modules;

pub fn data_url(media_type: &str, bytes: impl AsRef<[u8]>) -> String {
    format!("data:{media_type};base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

/// The last of the `modules` runs, and they import each other by name.
pub fn page(title: &str, modules: &[(&str, &str)], data: &impl Serialize) -> String {
    let import = |(name, code): &(&str, &str)| (name.to_string(), data_url("text/javascript", code).into());
    let imports: serde_json::Map<_, _> = modules.iter().map(import).collect();
    let (main, _) = modules.last().expect("a page has a module");
    format!(
        include_str!("assets/page.html"),
        title = title,
        style = include_str!("assets/style.css"),
        imports = json!({ "imports": imports }),
        // Nothing in the data can then close its element.
        data = serde_json::to_string(data).expect("plain data").replace('<', "\\u003c"),
        main = main,
    )
}

/// Whether the file at `path` is a [`page`] with this `title`.
pub fn has_title(path: &Path, title: &str) -> bool {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    read.is_ok() && String::from_utf8_lossy(&head).contains(&format!("<title>{title}</title>"))
}
