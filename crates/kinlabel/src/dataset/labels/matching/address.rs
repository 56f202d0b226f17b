//! The paths within web addresses, and the names that Label Studio gives to uploads.

use percent_encoding::percent_decode_str;

/// Label Studio serves a local file at an address that ends with this and the file's path.
const LOCAL_FILE_QUERY: &str = "/?d=";
/// The folder in which Label Studio keeps uploads.
const UPLOAD_FOLDER: &str = "upload/";
/// It starts an upload's name with this many hexadecimal digits, and then one of the separators.
const HASH_DIGITS: usize = 8;
const HASH_SEPARATORS: [&str; 2] = ["-", "__"];

/// The path in an address, without its query. Any other id is returned as it is.
pub(super) fn without_query(id: &str) -> &str {
    if !id.contains('?') {
        return id;
    }
    match id.split_once(LOCAL_FILE_QUERY) {
        Some((_, path)) => path,
        None if id.contains("://") => id.split('?').next().unwrap_or(id),
        None => id,
    }
}

/// Nothing, unless the path is percent-encoded.
pub(super) fn decoded(path: &str) -> Option<String> {
    let decoded = percent_decode_str(path).decode_utf8().ok()?;
    (decoded != path).then(|| decoded.into_owned())
}

/// The name of an upload without its hash, if that is what the path ends with.
pub(super) fn upload_name(path: &str) -> Option<&str> {
    let (hash, rest) = path.rsplit(['/', '\\']).next()?.split_at_checked(HASH_DIGITS)?;
    let name = HASH_SEPARATORS.iter().find_map(|separator| rest.strip_prefix(separator))?;
    // A date such as 20240501 has as many digits as a hash.
    let is_date = hash.parse::<u32>().is_ok_and(|number| (19_000_000..21_000_000).contains(&number));
    let is_hash = hash.bytes().all(|digit| digit.is_ascii_hexdigit()) && (!is_date || path.contains(UPLOAD_FOLDER));
    is_hash.then_some(name)
}

/// The name that an item's file gets on upload, before the hash: spaces become `_`, and most punctuation goes.
pub(super) fn name_on_upload(id: &str) -> String {
    let mut name = id.rsplit('/').next().unwrap_or(id).trim().replace(' ', "_");
    name.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.'));
    name
}
