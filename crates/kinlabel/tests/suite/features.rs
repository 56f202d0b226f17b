//! Features files as other tools write them, and as faults leave them.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use kinlabel::{
    Cache, Classification, Error, Features, Graph, Input, Job, LabelSource, Observer, Result, Run, Understood,
};
use npyz::{AutoSerialize, WriterBuilder};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::common::{assert_refused, classify, clusters, first_labels, write};

const ITEMS: usize = 60;
const WIDTH: usize = 24;

fn embedding() -> Features<'static> {
    clusters(ITEMS, 3, 1.5, 1)
}

fn labels() -> LabelSource {
    first_labels(ITEMS, 3, 9)
}

fn open(path: &Path) -> Result<Classification> {
    Job::default().classify(&Input::path(path), &labels(), None)
}

fn open_bytes(name: &str, content: impl AsRef<[u8]>) -> Result<Classification> {
    open(&write(tempfile::tempdir().unwrap().path(), name, content))
}

/// Checks that a file gave exactly these `features` and ids, and returns what the run said of it.
#[track_caller]
fn assert_read(found: Result<Classification>, features: &Features, id: impl Fn(usize) -> String) -> String {
    let found = found.unwrap();
    assert_eq!(found.predictions.ids, (0..ITEMS).map(id).collect_vec());
    assert_eq!(found.predictions.items, classify(&Job::default(), features, &labels()).predictions.items);
    found.summary.inputs.iter().find(|input| input.content == "features").unwrap().to_string()
}

fn file_name(item: usize) -> String {
    format!("img_{item}.jpg")
}

/// A CSV file in which `{}` stands for the numbered headings, and for the item's features.
fn table(header: &str, stem: &str, row: impl Fn(usize) -> String) -> String {
    let features = embedding();
    let headings = (0..WIDTH).map(|column| format!("{stem}{column}")).join(",");
    let line = |item: usize| row(item).replace("{}", &features.row(item).iter().join(",")) + "\n";
    header.replace("{}", &headings) + "\n" + &(0..ITEMS).map(line).join("")
}

#[test]
fn an_embedding_is_taken_alone_and_the_other_columns_are_named() {
    for stem in ["emb_", "V", ""] {
        let row = |item| format!("{item},{},img_{item}.jpg,{{}},{},{}.5,{}", 7 * item, item % 2 * 4000, item, item % 3);
        let text = table(",Unnamed: 0.1,filepath,{},width,seconds,y", stem, row);
        let said = assert_read(open_bytes("f.csv", text), &embedding(), file_name);
        assert!(said.contains(&format!("features: 24 columns, \"{stem}0\" to \"{stem}23\"")), "{said}");
        assert!(said.contains("ids: column \"filepath\""), "{said}");
        assert!(said.contains(r#"5 other columns, 1, "Unnamed: 0.1", "width", "seconds", "y""#), "{said}");
    }
}

#[test]
fn measurements_are_all_taken_but_for_row_numbers_and_labels() {
    let row = |item: usize| {
        format!("{},{item},img_{item}.jpg,0.{},{},{},{}\n", item % 30, item % 7, item % 5, item % 4, item % 3)
    };
    let text = format!("Unnamed: 0,frame,name,NO,pm1,pm10,class_id\n{}", (0..ITEMS).map(row).format(""));
    let values = (0..ITEMS).flat_map(|item| [(item % 7) as f32 / 10.0, (item % 5) as f32, (item % 4) as f32]);
    assert_read(open_bytes("f.csv", text), &Features::new(values.collect_vec(), 3).unwrap(), file_name);
}

#[test]
fn a_row_of_units_does_not_hide_the_header() {
    let header = format!("file,{{}},width\nname,{}pixels", "none,".repeat(WIDTH));
    let text = table(&header, "emb_", |item| format!("img_{item}.jpg,{{}},{}", item % 2 * 4000));
    assert_read(open_bytes("f.csv", text), &embedding(), file_name);
}

#[test]
fn numbers_that_identify_an_item_are_its_id_and_times_are_not() {
    let long = |item: usize| (u64::MAX - item as u64).to_string();
    let text = table("{},time,sample_id", "f", |item| format!("{{}},2024-05-01 10:{item:02},{}", long(item)));
    assert_read(open_bytes("f.csv", text), &embedding(), long);
    let text = table("plot,{}", "f", |item| format!("{},{{}}", 3 * item));
    assert_read(open_bytes("f.csv", text), &embedding(), |item| (3 * item).to_string());
    // An index that was saved, read as a column, and saved with a new index.
    let text = table(",Unnamed: 0,{}", "f", |item| format!("{item},{},{{}}", 3 * item));
    assert_read(open_bytes("f.csv", text), &embedding(), |item| (3 * item).to_string());
}

#[test]
fn a_list_in_each_cell_is_the_embedding() {
    let text = table("file,box,vector,width", "", |item| format!("img_{item}.jpg,[1 2 3 4],\"[{{}}]\",640"));
    let said = assert_read(open_bytes("f.csv", &text), &embedding(), file_name);
    assert!(said.contains("the lists in column \"vector\""), "{said}");
    let boxed = table("file,box,{}", "d", |item| format!("img_{item}.jpg,[1 2 3 4],{{}}"));
    assert_read(open_bytes("f.csv", boxed), &embedding(), file_name);
    let abbreviated = table("file,vector", "", |item| format!("img_{item}.jpg,[0.1 0.2 {item}. ... 0.3 0.4 0.5]"));
    assert_refused(open_bytes("f.csv", abbreviated), &["line 2", "abbreviated"]);
}

#[test]
fn thousands_are_read_where_other_cells_settle_them() {
    let area = |item: usize| 970 + 100 * (item % 3) + item;
    let grouped = |item| if area(item) < 1000 { area(item).to_string() } else { format!("1,{:03}", area(item) - 1000) };
    let text = |fraction: &str| {
        let rows = (0..ITEMS).map(|item| format!("img_{item}.jpg\t{}\t{}{fraction}\n", grouped(item), item % 7));
        format!("file\tarea\tlength\n{}", rows.format(""))
    };
    let values = (0..ITEMS).flat_map(|item| [area(item) as f32, (item % 7) as f32 + 0.5]).collect_vec();
    assert_read(open_bytes("f.tsv", text(".5")), &Features::new(values, 2).unwrap(), file_name);
    assert_refused(open_bytes("f.tsv", text("")), &["line 3", "\"1,071\"", "thousands separator"]);
}

fn npy<T: AutoSerialize>(shape: &[usize], values: &[T]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let shape = shape.iter().map(|&length| length as u64).collect_vec();
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(&mut bytes).begin_nd().unwrap();
    values.iter().for_each(|value| writer.push(value).unwrap());
    writer.finish().unwrap();
    bytes
}

/// An array with any header.
fn raw_npy(element: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{element}', 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

fn embedding_npy() -> Vec<u8> {
    npy(&[ITEMS, WIDTH], embedding().values())
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, array) in arrays {
        zip.start_file(format!("{name}.npy"), options).unwrap();
        zip.write_all(array).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn an_archive_gives_its_ids_under_any_name() {
    let texts = |text: fn(usize) -> String| {
        raw_npy("|S12", "(60,)", (0..ITEMS).map(|item| format!("{:\0<12}", text(item))).join("").as_bytes())
    };
    for name in ["filepaths", "arr_1"] {
        let arrays = [("split", texts(|_| "train".into())), ("arr_0", embedding_npy()), (name, texts(file_name))];
        let said = assert_read(open_bytes("f.npz", npz(&arrays)), &embedding(), file_name);
        assert!(said.contains(&format!("ids: array {name:?}\n  passed over: 1 other array, \"split\"")), "{said}");
    }
    let pickled = [("x", embedding_npy()), ("filepaths", raw_npy("|O", "(60,)", b""))];
    assert_refused(open_bytes("f.npz", npz(&pickled)), &["pickled"]);
}

#[test]
fn long_ids_in_safetensors_are_exact() {
    let features = embedding();
    let ids = (0..ITEMS as u64).map(|item| u64::MAX - item).collect_vec();
    for dtype in [Dtype::U64, Dtype::I64] {
        let tensors = [
            ("features", TensorView::new(Dtype::F32, vec![ITEMS, WIDTH], bytemuck::cast_slice(features.values()))),
            ("ids", TensorView::new(dtype, vec![ITEMS], bytemuck::cast_slice(&ids))),
        ];
        let file = safetensors::serialize(tensors.map(|(name, view)| (name, view.unwrap())), None).unwrap();
        let id = |item: usize| if dtype == Dtype::U64 { ids[item].to_string() } else { format!("-{}", item + 1) };
        assert_read(open_bytes("f.safetensors", file), &features, id);
    }
}

#[test]
fn an_archive_with_a_wrong_checksum_is_refused() {
    // The array is longer than any header, so only unpacking it meets the end.
    let mut archive = npz(&[("features", npy(&[ITEMS, 4 * WIDTH], clusters(4 * ITEMS, 3, 1.0, 1).values()))]);
    assert!(open_bytes("f.npz", &archive).is_ok());
    archive[1000] ^= 1;
    assert_refused(open_bytes("f.npz", archive), &["checksum"]);
}

#[test]
fn what_a_header_claims_is_refused_before_memory_is_taken() {
    assert_refused(open_bytes("f.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{'descr'"), &["claims 4294967295 bytes"]);
    assert_refused(open_bytes("f.npy", raw_npy("<f4", &"(".repeat(5000), b"")), &["nested"]);
    assert_refused(open_bytes("f.safetensors", b"\xff\xff\xff\xff\0\0\0\0{}"), &["safetensors"]);
    let huge = npz(&[("features", raw_npy("|u1", "(50000000, 60000)", b""))]);
    assert!(matches!(open_bytes("f.npz", huge), Err(Error::OutOfMemory { .. })));
}

/// Rewrites a file as soon as the run has read it.
struct Rewriter(PathBuf);

impl Observer for Rewriter {
    fn understood(&self, _: &Understood) {
        std::fs::write(&self.0, npy(&[2 * ITEMS, WIDTH], clusters(2 * ITEMS, 3, 1.0, 2).values())).unwrap();
    }
}

#[test]
fn a_file_that_is_rewritten_during_a_run_is_an_error_and_nothing_is_cached() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(&folder, "f.npy", embedding_npy());
    let run = Run::default().with_observer(Arc::new(Rewriter(path.clone())));
    let job = Job { cache: Cache::new(folder.path().join("cache")), run, ..Job::default() };
    let result = job.classify(&Input::path(&path), &labels(), None);
    assert!(matches!(result, Err(Error::InputChanged { path: named }) if named == path));
    assert_eq!(job.cache.usage().entries, 0);
}

/// The embedding, projected into the file `name`.
fn projected(folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name);
    Job::default().project(&embedding().into(), &path).unwrap();
    path
}

#[cfg(feature = "parquet")]
#[test]
fn hidden_files_among_shards_are_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    projected(folder.path(), "0.parquet");
    write(&folder, "._0.parquet", b"\0\x05\x16\x07 what macOS leaves on other file systems");
    let found = open(folder.path()).unwrap();
    assert_eq!(found.predictions.ids.len(), ITEMS);
    assert!(found.summary.inputs.iter().any(|input| input.passed_over == ["1 hidden file"]));
}

#[test]
fn ids_that_embed_did_not_write_with_these_rows_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let photos = folder.path().join("photos");
    std::fs::create_dir(&photos).unwrap();
    for number in 0..4 {
        let picture = image::RgbImage::from_fn(8, 8, |x, y| [60 * number, 30 * x as u8, 30 * y as u8].into());
        picture.save(photos.join(format!("{number}.bmp"))).unwrap();
    }
    let path = folder.path().join("f.npy");
    let job = Job::default().option("backbone", crate::common::fixture("backbones/dinov2").display());
    job.embed(&photos, None, &path).unwrap();
    let attempt = || Job::default().classify(&Input::path(&path), &first_labels(4, 2, 2), None);
    assert!(attempt().is_ok());
    write(&folder, "f.ids.txt", "1.bmp\n2.bmp\n3.bmp\n4.bmp\n");
    assert_refused(attempt(), &["f.ids.txt", "not those that these rows were written with"]);
    // Other rows with other ids are the user's own.
    write(&folder, "f.npy", npy(&[4, WIDTH], clusters(4, 2, 1.0, 1).values()));
    assert!(attempt().is_ok());
}

#[test]
fn a_stage_writes_ids_that_its_output_opens_with() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "p.ids.txt", "earlier\n");
    assert_eq!(open(&projected(folder.path(), "p.npy")).unwrap().predictions.ids[ITEMS - 1], "59");
}

#[test]
fn a_sparse_matrix_gives_the_edges() {
    let sources = (0..ITEMS as i32).collect_vec();
    let targets = sources.iter().map(|source| (source + 3) % ITEMS as i32).collect_vec();
    let weights = sources.iter().map(|&source| 1.0 + source as f32).collect_vec();
    let starts = (0..=ITEMS as i32).collect_vec();
    let matrix = |format: &str, size: i64, parts: [(&'static str, &[i32]); 2]| {
        let mut arrays = parts.map(|(name, values)| (name, npy(&[values.len()], values))).to_vec();
        arrays.push(("format", raw_npy("|S3", "()", format.as_bytes())));
        arrays.extend([("shape", npy(&[2], &[size, size])), ("data", npy(&[ITEMS], &weights))]);
        npz(&arrays)
    };
    let folder = tempfile::tempdir().unwrap();
    let with = |edges| {
        let input = Input { edges: Some(edges), ..embedding().into() };
        Job::default().classify(&input, &labels(), None).map(|found| found.predictions)
    };
    let from_file = |content| with(write(&folder, "edges.npz", content).into());
    let in_memory = |sources: &[i32], targets: &[i32]| {
        let edges = itertools::izip!(sources, targets, &weights).map(|(&a, &b, &weight)| (a as u32, b as u32, weight));
        with(Graph::new(ITEMS, edges.collect()).unwrap().into()).unwrap()
    };
    let compressed = [("indptr", &starts[..]), ("indices", &targets)];
    assert_eq!(from_file(matrix("csr", 60, compressed)).unwrap(), in_memory(&sources, &targets));
    assert_eq!(from_file(matrix("csc", 60, compressed)).unwrap(), in_memory(&targets, &sources));
    let listed = [("row", &sources[..]), ("col", &targets)];
    assert_eq!(from_file(matrix("coo", 60, listed)).unwrap(), in_memory(&sources, &targets));
    assert_refused(from_file(matrix("coo", 61, listed)), &["61 by 61", "60 items"]);
    assert_refused(from_file(matrix("coo", 59, listed)), &["do not fit together"]);
    assert_refused(from_file(matrix("dia", 60, listed)), &["tocsr"]);
}

#[cfg(feature = "parquet")]
mod parquet_files {
    use parquet::data_type::{ByteArray, DataType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type};
    use parquet::file::metadata::KeyValue;
    use parquet::file::writer::SerializedFileWriter;

    use super::*;

    /// The embedding, followed by one column of the type `declared`, with the `index` that pandas would record.
    fn file<D: DataType>(declared: &str, value: impl Fn(usize) -> D::T, index: &str) -> Vec<u8> {
        let floats = (0..WIDTH).map(|column| format!("required float f{column};")).join("");
        let schema =
            parquet::schema::parser::parse_message_type(&format!("message m {{ {floats} required {declared}; }}"));
        let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema.unwrap()), Arc::default()).unwrap();
        let columns = r#"[{"name": null, "field_name": "__index_level_0__"}]"#;
        let metadata = format!(r#"{{"index_columns": [{index}], "columns": {columns}}}"#);
        writer.append_key_value_metadata(KeyValue::new("pandas".into(), metadata));
        let features = embedding();
        for rows in [0..25, 25..ITEMS] {
            let mut group = writer.next_row_group().unwrap();
            for column in 0..WIDTH {
                let values = rows.clone().map(|item| features.row(item)[column]).collect_vec();
                let mut out = group.next_column().unwrap().unwrap();
                out.typed::<FloatType>().write_batch(&values, None, None).unwrap();
                out.close().unwrap();
            }
            let mut out = group.next_column().unwrap().unwrap();
            out.typed::<D>().write_batch(&rows.map(&value).collect_vec(), None, None).unwrap();
            out.close().unwrap();
            group.close().unwrap();
        }
        writer.into_inner().unwrap()
    }

    #[track_caller]
    fn assert_ids(file: Vec<u8>, id: impl Fn(usize) -> String) {
        assert_read(open_bytes("f.parquet", file), &embedding(), id);
    }

    fn range(name: &str, start: i64, stop: i64, step: i64) -> String {
        format!(r#"{{"kind": "range", "name": {name}, "start": {start}, "stop": {stop}, "step": {step}}}"#)
    }

    #[test]
    fn a_pandas_index_gives_the_ids() {
        let sized = |index: String| file::<Int64Type>("int64 size", |item| 1000 * item as i64, &index);
        assert_ids(sized(range("\"id\"", 1, 61, 1)), |item| (item + 1).to_string());
        assert_ids(sized(range("null", 200, 81, -2)), |item| (200 - 2 * item).to_string());
        // The rows were filtered by a tool that left the metadata as it was.
        assert_ids(sized(range("null", 1, 101, 1)), |item| item.to_string());
        let shuffled = |item: usize| (7 * item % ITEMS) as i64;
        let stored = file::<Int64Type>("int64 __index_level_0__", shuffled, "\"__index_level_0__\"");
        assert_ids(stored, |item| shuffled(item).to_string());
        assert_ids(file::<Int64Type>("int64 plot", shuffled, "\"plot\""), |item| shuffled(item).to_string());
    }

    #[test]
    fn a_pandas_index_gives_the_ids_of_labels_too() {
        let folder = tempfile::tempdir().unwrap();
        let table = file::<Int32Type>("int32 label", |item| item as i32 % 3, &range("\"id\"", 59, -1, -1));
        let labels = LabelSource { files: vec![write(&folder, "l.parquet", table)], ..LabelSource::default() };
        let found = classify(&Job::default(), &embedding(), &labels).predictions;
        assert_eq!([59, 58, 57].map(|item| found.label(item)), [Some("0"), Some("1"), Some("2")]);
    }

    #[test]
    fn ids_of_every_type_are_exact() {
        let negative = |item: usize| -1 - item as i64;
        assert_ids(file::<Int64Type>("int64 id (UINT_64)", negative, ""), |item| (u64::MAX - item as u64).to_string());
        let unsigned = file::<Int32Type>("int32 id (UINT_32)", |item| negative(item) as i32, "");
        assert_ids(unsigned, |item| (u32::MAX - item as u32).to_string());
        let cents = file::<Int64Type>("int64 id (DECIMAL(10,2))", |item| 100 + item as i64, "");
        assert_ids(cents, |item| format!("1.{item:02}"));

        let wide = |item: usize| (1 << 100) + item as u128;
        let bytes = |item: usize| ByteArray::from(wide(item).to_be_bytes().to_vec()).into();
        let fixed =
            |meaning| file::<FixedLenByteArrayType>(&format!("fixed_len_byte_array(16) id {meaning}"), bytes, "");
        assert_ids(fixed("(DECIMAL(38,0))"), |item| wide(item).to_string());
        assert_ids(fixed("(UUID)"), |item| format!("00000010-0000-0000-0000-{item:012x}"));
    }
}

#[test]
fn named_columns_may_come_in_any_order_for_a_model_and_for_a_further_shard() {
    let folder = tempfile::tempdir().unwrap();
    let features = embedding();
    let table = |name: &str, items: std::ops::Range<usize>, order: &[usize]| {
        let header = order.iter().map(|column| format!("f{column}")).join(",");
        let row = |item: usize| {
            format!("{item},{}\n", order.iter().map(|column| features.row(item)[column % WIDTH]).join(","))
        };
        write(&folder, name, format!("id,{header}\n{}", items.map(row).join("")))
    };
    let forwards = (0..WIDTH).collect_vec();
    let backwards = (0..WIDTH).rev().collect_vec();
    let whole = table("whole.csv", 0..ITEMS, &forwards);
    let found = open(&whole).unwrap();
    let model = kinlabel::Model::from_bytes(&found.model.to_bytes()).unwrap();
    let predict =
        |path: PathBuf| Job::default().predict(&model, &Input::path(path), None).map(|(found, _)| found.items);
    assert_eq!(predict(table("backwards.csv", 0..ITEMS, &backwards)).unwrap(), predict(whole).unwrap());
    assert_refused(predict(table("shifted.csv", 0..ITEMS, &(1..=WIDTH).collect_vec())), &["no column \"f0\""]);

    let shards = vec![table("a.csv", 0..20, &forwards), table("b.csv", 20..ITEMS, &backwards)];
    let joined = Job::default().classify(&kinlabel::ItemsFrom::Paths(shards).into(), &labels(), None).unwrap();
    assert_eq!(joined.predictions.items, found.predictions.items);
}

#[test]
fn a_list_needs_no_square_brackets_and_an_unreadable_one_is_refused() {
    let features = embedding();
    let table = |cell: &dyn Fn(Vec<String>) -> String| {
        let numbers = |item: usize| features.row(item).iter().map(f32::to_string).collect();
        let rows =
            (0..ITEMS).map(|item| format!("{},\"{}\",{}\n", file_name(item), cell(numbers(item)), 640 + item % 2));
        open_bytes("f.csv", format!("file,embedding,width\n{}", rows.collect::<String>()))
    };
    for [opening, mark, end] in
        [["", ",", ""], ["", " ", ""], ["", "|", ""], ["(", ", ", ")"], ["c(", ", ", ")"], ["{", ",", "}"]]
    {
        assert_read(table(&|numbers| format!("{opening}{}{end}", numbers.join(mark))), &features, file_name);
    }
    assert_refused(table(&|numbers| numbers.join(" ").replace('.', ",")), &["\"embedding\" holds no lists"]);
}

#[test]
fn headers_as_instruments_and_numpy_write_them_lose_no_feature_and_make_no_item() {
    let features = embedding();
    let table = |header: String, start: &dyn Fn(usize) -> String| {
        let rows = (0..ITEMS).map(|item| format!("{}{}\n", start(item), features.row(item).iter().join(",")));
        open_bytes("f.csv", format!("{header}\n{}", rows.collect::<String>()))
    };
    let headings = |heading: &dyn Fn(usize) -> String| (0..WIDTH).map(heading).join(",");
    let wavelengths = headings(&|column| (400.0 + 2.5 * column as f64).to_string());
    let numbered = headings(&|column| format!("emb_{column}"));
    let repeated = headings(&|column| format!("emb.{column}")).replacen(".0", "", 1);
    for header in [wavelengths.clone(), format!("# {numbered}"), repeated] {
        assert_read(table(header, &|_| String::new()), &features, |item| item.to_string());
    }
    assert_read(table(format!("sample,{wavelengths}"), &|item| file_name(item) + ","), &features, file_name);
    let from_one = |item: usize| (item + 1).to_string();
    assert_read(table(format!("label,{numbered}"), &|item| from_one(item) + ","), &features, from_one);
}
