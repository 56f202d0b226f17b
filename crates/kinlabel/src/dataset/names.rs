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
        "fname",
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
/// Further columns and arrays of ids in a features file.
const FEATURE_IDS: Names = Names { comparison: Comparison::Normalized, names: &["names", "uuid", "uuids"] };
/// Columns of labels.
pub const LABELS: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "label",
        "labels",
        "class",
        "classes",
        "classname",
        "species",
        "category",
        "target",
        "tag",
        "scientificname",
        "objectannotationcategory",
    ],
};
/// Columns of labels, in a table that has none of [`LABELS`].
pub const LESS_USUAL_LABELS: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "choice",
        "annotation",
        "taxon",
        "commonname",
        "vernacularname",
        "speciesname",
        "labelname",
        "categoryname",
        "breed",
        "diagnosis",
    ],
};
/// Beside one of these columns, [`TAXONOMIC_CLASS`] is a rank such as Mammalia, and not the label.
pub const TAXONOMY: Names =
    Names { comparison: Comparison::Normalized, names: &["kingdom", "phylum", "genus", "scientificname"] };
pub const TAXONOMIC_CLASS: &str = "class";
pub const GENUS: &str = "genus";
pub const SPECIES: &str = "species";
/// Columns that people add beside the labels, to correct some of them.
pub const CORRECTIONS: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "corrected",
        "correction",
        "correctedlabel",
        "correctlabel",
        "newlabel",
        "reviewedlabel",
        "revisedlabel",
        "finallabel",
    ],
};
/// Columns that are not the labels: remarks, times, places, splits, and those that kinlabel, Label Studio and Timelapse add.
pub const BOOKKEEPING: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "note",
        "notes",
        "remarks",
        "comment",
        "comments",
        "date",
        "time",
        "timestamp",
        "site",
        "camera",
        "split",
        "fold",
        "chosenby",
        "annotationid",
        "annotator",
        "createdat",
        "updatedat",
        "leadtime",
        "rootfolder",
        "datetime",
        "deleteflag",
    ],
};
/// Columns of the folders that the files lie in, the likeliest first.
pub const FOLDER_COLUMNS: [&str; 7] = ["relativepath", "subfolder", "folder", "directory", "dir", "dirname", "path"];
/// The heading of a column that two tables can be joined by ends with this.
pub const KEY_ENDING: &str = "id";
/// The tables that list the files of a Camtrap DP package and of a Darwin Core archive.
pub const MEDIA_TABLES: [&str; 2] = ["media", "multimedia"];
/// The column in which Camtrap DP says what a frame shows, and its values that are classes though no species.
pub const OBSERVATION_TYPE: &str = "observationType";
pub const CLASSES_WITHOUT_SPECIES: Names =
    Names { comparison: Comparison::Exact, names: &["blank", "human", "vehicle"] };
/// The cells of the row of types below EcoTaxa's header.
pub const COLUMN_TYPES: Names = Names { comparison: Comparison::Exact, names: &["[t]", "[f]"] };
/// In a column for one class, the cells of its items, and those of the others.
pub const TICKS: Names = Names { comparison: Comparison::AnyCase, names: &["1", "1.0", "1,0", "true", "yes", "x"] };
pub const BLANKS: Names =
    Names { comparison: Comparison::AnyCase, names: &["", "0", "0.0", "0,0", "false", "no", "na"] };
/// Arrays of features, and columns that hold them as lists.
pub const FEATURES: Names = Names {
    comparison: Comparison::Normalized,
    names: &["features", "feature", "feats", "embeddings", "embedding", "vectors", "vector", "x"],
};
/// Words in the name of an embedding, as in `clip_emb_12` or `imageEmbedding`.
const EMBEDDING_WORDS: Names = Names {
    comparison: Comparison::AnyCase,
    names: &["emb", "embs", "embed", "embeds", "embedding", "embeddings", "feat", "feats", "feature", "features"],
};
/// The last word in the name of a number that identifies something, as in `sample_id`.
const ID_WORDS: Names = Names { comparison: Comparison::AnyCase, names: &["id", "ids", "idx", "uuid"] };
/// The last word in the name of a column of times. These may all differ, and yet are seldom the ids.
const TIME_WORDS: Names =
    Names { comparison: Comparison::AnyCase, names: &["time", "timestamp", "date", "datetime", "created", "modified"] };
/// The labels of a features file, as scikit-learn and its users name them.
const FEATURE_LABELS: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "targets",
        "labelid",
        "labelidx",
        "labelindex",
        "classid",
        "classidx",
        "classindex",
        "categoryid",
        "fold",
        "kfold",
        "split",
    ],
};
/// Columns of row numbers.
pub const ROW_NUMBERS: Names = Names {
    comparison: Comparison::Normalized,
    names: &["index", "indices", "idx", "unnamed0", "level0", "indexlevel0", "row", "rownames", "no"],
};
/// What pandas calls an index that was saved to CSV and read again. Further ones are `Unnamed: 0.1` and so on.
pub const SAVED_INDEX: &str = "Unnamed: 0";

/// The id of a spreadsheet's last row, if that sums the others.
pub const TOTALS: Names = Names { comparison: Comparison::AnyCase, names: &["total", "totals", "grand total", "sum"] };
/// What marks an unlabelled item in an array of labels. -1 is scikit-learn's convention.
pub const NO_LABEL_IN_ARRAY: Names = Names { comparison: Comparison::Exact, names: &["-1", "NaN"] };
/// What programs and people write in the cell of an item that has no label. `None` and `unknown` are often classes.
pub const NO_LABEL: Names = Names {
    comparison: Comparison::Exact,
    names: &[
        "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NAN", "null", "Null", "NULL", "\\N", "#N/A", "#NA", "#NV", "#N/D",
        "#N/B", "n.a.", "NaT", "(blank)", ".", "-1", "-1.0", "-", "--", "\u{2013}", "\u{2014}", "?", "??", "???",
    ],
};
/// The same in words, in a cell or as a folder's name.
pub const NO_LABEL_WORDS: Names = Names {
    comparison: Comparison::Normalized,
    names: &["unlabelled", "unlabeled", "nolabel", "nolabels", "notlabelled", "notlabeled"],
};
/// The first of a pair is a class if the second is the only other one.
pub const OPPOSITES: [[&str; 2]; 3] = [["-1", "1"], ["-1", "+1"], ["-", "+"]];
/// Words for where a label came from, and for labelling. A column of statuses may be named with these alone.
const ORIGIN_WORDS: Names = Names {
    comparison: Comparison::AnyCase,
    names: &["state", "source", "origin", "method", "type", "by", "annotator"],
};
const LABELLING_WORDS: Names = Names {
    comparison: Comparison::AnyCase,
    names: &[
        "label",
        "labeled",
        "labelled",
        "annotation",
        "annotated",
        "classification",
        "classified",
        "identification",
        "identified",
        "review",
    ],
};
/// EcoTaxa's statuses, as it abbreviates them.
pub const VALIDATED_AND_PREDICTED: [&str; 2] = ["V", "P"];
/// The last word in the heading of a column that is true for the labels that a person has confirmed.
pub const TICK_BOXES: Names = Names { comparison: Comparison::AnyCase, names: &["verified", "validated", "confirmed"] };
/// Words in the heading of a column of a model's answers.
pub const GUESSED_LABELS: Names =
    Names { comparison: Comparison::AnyCase, names: &["pred", PREDICTED, "prediction", "predictions", "guess"] };
/// The statuses of kinlabel's own guesses.
pub const OUR_GUESSES: Names = Names { comparison: Comparison::AnyCase, names: &[PREDICTED, "unsure"] };
/// The statuses of rows whose label is a guess, or has been turned down.
pub const GUESSED_STATUSES: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        PREDICTED,
        "prediction",
        "unsure",
        "dubious",
        "machine",
        "model",
        "ai",
        "auto",
        "automatic",
        "computervision",
        "suggested",
        "proposed",
        "pseudo",
        "pending",
        "unverified",
        "unconfirmed",
        "unvalidated",
        "unreviewed",
        "rejected",
    ],
};
/// The statuses of rows whose label a person gave or confirmed.
pub const CONFIRMED_STATUSES: Names = Names {
    comparison: Comparison::AnyCase,
    names: &[
        GIVEN,
        "validated",
        "v",
        "confirmed",
        "verified",
        "reviewed",
        "checked",
        "corrected",
        "accepted",
        "approved",
        "human",
        "manual",
    ],
};
pub const GIVEN: &str = "given";
pub const PREDICTED: &str = "predicted";

/// Further folders that are not a class.
pub const UNLABELLED_FOLDERS: Names =
    Names { comparison: Comparison::Normalized, names: &["tolabel", "unsorted", "tosort", "unclassified", "todo"] };
/// Words in the names of folders that hold one part of a data set.
const SPLITS: Names = Names {
    comparison: Comparison::AnyCase,
    names: &[
        "train",
        "training",
        "val",
        "valid",
        "validation",
        "dev",
        "eval",
        "evaluation",
        "holdout",
        "test",
        "testing",
        "pred",
    ],
};
pub const IMAGES: &str = "images";
/// Folders whose names say only that they hold pictures.
pub const PICTURE_FOLDERS: Names = Names {
    comparison: Comparison::Normalized,
    names: &[
        "images",
        "image",
        "imgs",
        "img",
        "photos",
        "pictures",
        "pics",
        "media",
        "files",
        "data",
        "dataset",
        "jpegimages",
        "labelled",
        "labeled",
        "set",
    ],
};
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
/// A column that only kinlabel's predictions have.
pub const RUNNER_UP: &str = "runner_up";
/// The column of a Parquet shard that says how its features were made.
pub const PROVENANCE: &str = "provenance";
/// The column of a Parquet shard that says why a row has no features.
pub const NOTE: &str = "note";
/// In a list of classes, the columns of their names and of their descriptions.
pub const CLASS_NAMES: Names = Names {
    comparison: Comparison::Normalized,
    names: &["class", "classes", "classname", "label", "labels", "labelname", "name", "names", "species", "category"],
};
pub const DESCRIPTIONS: Names =
    Names { comparison: Comparison::Normalized, names: &["description", "descriptions", "desc", "definition"] };
/// In a table of boxes: a column of whole boxes, four of corners, or four of places and sizes.
pub const BOXES: [&str; 2] = ["box", "bbox"];
pub const BOX_CORNERS: [[&str; 4]; 3] =
    [["xmin", "ymin", "xmax", "ymax"], ["x1", "y1", "x2", "y2"], ["left", "top", "right", "bottom"]];
pub const BOX_SIZES: [[&str; 4]; 5] = [
    ["bboxX", "bboxY", "bboxWidth", "bboxHeight"],
    ["x", "y", "w", "h"],
    ["x", "y", "width", "height"],
    ["xmin", "ymin", "width", "height"],
    ["left", "top", "width", "height"],
];
pub const BOX_CONFIDENCES: Names =
    Names { comparison: Comparison::Normalized, names: &["conf", "confidence", "score"] };
/// What programs write for a number that is missing.
pub const NO_NUMBER: Names = Names { comparison: Comparison::AnyCase, names: &["na", "n/a", "nan", "null", "none"] };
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

/// Whether a column or an array of a features file is named as ids are, in the singular or the plural.
pub fn is_of_ids(name: &str) -> bool {
    IDS.contains(name) || IDS.contains(name.trim_end_matches('s')) || FEATURE_IDS.contains(name)
}

pub fn ends_as_id(name: &str) -> bool {
    words(name).last().is_some_and(|word| ID_WORDS.contains(word))
}

pub fn is_of_labels(name: &str) -> bool {
    LABELS.contains(name) || FEATURE_LABELS.contains(name)
}

/// Whether a column may say where a label came from, as `review_status` and `label_source` do and `capture_method` does not.
pub fn is_of_statuses(name: &str) -> bool {
    let words: Vec<&str> = words(name).collect();
    match &words[..] {
        [.., last] if last.eq_ignore_ascii_case(STATUS) => true,
        // A `type` alone is more often that of the thing in the picture.
        [only] if only.eq_ignore_ascii_case("type") => false,
        [first @ .., last] => ORIGIN_WORDS.contains(last) && first.iter().all(|word| LABELLING_WORDS.contains(word)),
        [] => false,
    }
}

pub fn is_of_times(name: &str) -> bool {
    words(name).last().is_some_and(|word| TIME_WORDS.contains(word))
}

pub fn is_of_embedding(name: &str) -> bool {
    words(name).any(|word| EMBEDDING_WORDS.contains(word))
}

/// The word in a folder's name that says which part of a data set it holds, as in `train`, `seg_test` or `val2017`.
pub fn split_word(folder: &str) -> Option<String> {
    words(folder).find(|word| SPLITS.contains(word)).map(|word| word.to_lowercase().replace("ing", ""))
}

/// Whether a folder's name says nothing but that, as `train` and `test_images` do and `test_tube` does not.
pub fn is_only_a_split(folder: &str) -> bool {
    words(folder).all(|word| SPLITS.contains(word) || PICTURE_FOLDERS.contains(word))
}

/// The runs of letters in a name. A capital after a small letter starts a new one.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let runs = name.split(|letter: char| !letter.is_alphabetic());
    let humps =
        runs.flat_map(|run| run.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())));
    humps.filter_map(|word| str::from_utf8(word).ok())
}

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
