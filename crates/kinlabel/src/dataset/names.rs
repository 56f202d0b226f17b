//! The names by which columns, arrays, cells and folders are recognised. Every such rule of the readers is here.

use crate::formats::table::Row;

/// The names that mean one thing, and how a name is compared with them.
pub struct Names {
    comparison: Comparison,
    names: &'static [&'static str],
}

enum Comparison {
    Exact,
    /// After conversion to lower case.
    AnyCase,
    /// After conversion by [`normalize`].
    Normalized,
}

impl Names {
    pub fn contains(&self, name: &str) -> bool {
        match self.comparison {
            Comparison::Exact => self.names.contains(&name),
            Comparison::AnyCase => self.names.contains(&name.to_lowercase().as_str()),
            Comparison::Normalized => self.names.contains(&normalize(name).as_str()),
        }
    }
}

/// Columns and arrays of ids.
pub const IDS: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "id",
        "ids",
        "file",
        "files",
        "filename",
        "filepath",
        "image",
        "images",
        "imageid",
        "imagename",
        "imagepath",
        "imagefile",
        "img",
        "path",
        "photo",
        "picture",
        "item",
        "itemid",
    ],
};
/// Further arrays of ids in an `.npz` archive.
pub const ARCHIVE_IDS: Names = Names { comparison: Comparison::Exact, names: &["names", "paths", "filenames"] };
/// Columns of labels.
pub const LABELS: Names = Names {
    comparison: Comparison::Normalized,
    names: &["label", "labels", "class", "classes", "classname", "species", "category", "target", "tag"],
};
/// Arrays of features, and columns that hold them as lists.
pub const FEATURES: Names = Names {
    comparison: Comparison::Normalized,
    names: &["features", "feature", "feats", "embeddings", "embedding", "vectors", "vector", "x"],
};
/// Columns of row numbers. pandas writes `Unnamed: 0` to CSV, and `__index_level_0__` to Parquet.
pub const ROW_NUMBERS: Names =
    Names { comparison: Comparison::Normalized, names: &["index", "unnamed0", "indexlevel0", "row", "no"] };

/// The id of a spreadsheet's last row, if that sums the others.
pub const TOTALS: Names = Names { comparison: Comparison::AnyCase, names: &["total", "totals", "grand total", "sum"] };
/// What marks an unlabelled item in an array of labels. -1 is scikit-learn's convention.
pub const NO_LABEL_IN_ARRAY: Names = Names { comparison: Comparison::Exact, names: &["-1", "NaN"] };
/// The statuses of rows whose label is a guess.
pub const GUESSED_STATUSES: Names = Names { comparison: Comparison::Exact, names: &["predicted", "unsure"] };
/// The statuses of rows whose label a person gave. People type these, so case does not matter.
pub const GIVEN_STATUSES: Names = Names { comparison: Comparison::AnyCase, names: &["given"] };

/// Folders that are not a class.
pub const UNLABELLED_FOLDERS: Names =
    Names { comparison: Comparison::AnyCase, names: &["", "unlabelled", "unlabeled", UNSURE_FOLDER] };
/// Recycle bins, snapshots and other folders that operating systems and file servers keep for themselves.
pub const SYSTEM_FOLDERS: Names = Names {
    comparison: Comparison::AnyCase,
    names: &[
        // Windows
        "$recycle.bin",
        "recycler",
        "system volume information",
        "found.000",
        // macOS and Linux
        "__macosx",
        "network trash folder",
        "temporary items",
        "lost+found",
        // Synology
        "#recycle",
        "#snapshot",
        "@eadir",
        "@sharebin",
        "@sharesnap",
        "@tmp",
        // QNAP
        "@recycle",
        "@recently-snapshot",
        "@transcode",
        // NetApp
        "~snapshot",
        "~snapsht",
    ],
};
/// Files that file browsers leave wherever they look.
pub const BROWSER_FILES: Names =
    Names { comparison: Comparison::Exact, names: &[".DS_Store", "Thumbs.db", "desktop.ini"] };

/// The column that records how an item came to be labelled.
pub const CHOSEN_BY: &str = "chosen_by";
/// The column of predictions that says where a label came from.
pub const STATUS: &str = "status";
/// The column of a Parquet shard that says how its features were made.
pub const PROVENANCE: &str = "provenance";
/// The column of a Parquet shard that says why a row has no features.
pub const NOTE: &str = "note";
/// The columns of a table of edges.
pub const SOURCE: &str = "source";
pub const TARGET: &str = "target";
pub const WEIGHT: &str = "weight";

/// In an export, the folder that holds the class folders of the `unsure` items.
pub const UNSURE_FOLDER: &str = "_unsure";
/// A file of this name marks a folder of links that kinlabel made.
pub const EXPORT_MARKER: &str = ".kinlabel-export";
/// Together, these files mark a folder of kinlabel's results.
pub const RESULT_MARKERS: [&str; 2] = ["settings.toml", "summary.json"];

/// A name without case, spaces or punctuation.
pub fn normalize(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The first column whose heading is `name`, but for case, spaces and punctuation.
pub fn find_column(header: &Row, name: &str) -> Option<usize> {
    let name = normalize(name);
    if name.is_empty() {
        return None;
    }
    header.cells.iter().position(|heading| normalize(heading) == name)
}
