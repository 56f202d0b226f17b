use std::io::{Cursor, Write};

use itertools::Itertools;
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;

use crate::formats::table::{Row, Sheets, Table};
use crate::understood::Understood;
use crate::{Error, Result};

/// The styles of the workbooks here, by their numbers: Excel's own formats of a date, a time and a duration.
const DATE: u32 = 1;
const TIME: u32 = 2;
const DURATION: u32 = 3;
const STYLES: &str = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="21"/><xf numFmtId="46"/>
    </cellXfs></styleSheet>"#;
const RELATIONSHIP: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

fn archive(parts: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name.as_ref(), SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A workbook of `sheets`, each a name, a state such as `visible`, and the XML from [`sheet`].
fn xlsx(sheets: &[(&str, &str, String)]) -> Vec<u8> {
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{RELATIONSHIP}/{kind}" Target="{target}"/>"#)
    };
    let mut list = String::new();
    let mut links = String::new();
    let mut parts = vec![("xl/styles.xml".to_string(), STYLES.to_string())];
    for (name, state, xml) in sheets {
        list += &format!(r#"<sheet name="{name}" state="{state}" r:id="{name}"/>"#);
        links += &link(name, "worksheet", &format!("worksheets/{name}.xml"));
        parts.push((format!("xl/worksheets/{name}.xml"), xml.clone()));
    }
    let main = link("main", "officeDocument", "xl/workbook.xml");
    parts.push(("_rels/.rels".into(), format!("<Relationships>{main}</Relationships>")));
    parts.push(("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")));
    parts.push(("xl/workbook.xml".into(), format!("<workbook><sheets>{list}</sheets></workbook>")));
    archive(&parts)
}

fn sheet(cells: &str, merged: &[&str]) -> String {
    let merged = merged.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).join("");
    format!("<worksheet><sheetData><row>{cells}</row></sheetData><mergeCells>{merged}</mergeCells></worksheet>")
}

/// The XML of cells that are given as `A1=file B1=label`.
fn texts(cells: &str) -> String {
    let cells = cells.split_whitespace().map(|cell| cell.split_once('=').unwrap());
    cells.map(|(place, text)| format!(r#"<c r="{place}" t="str"><v>{text}</v></c>"#)).join("")
}

fn one_sheet(cells: &str, merged: &[&str]) -> Vec<u8> {
    xlsx(&[("only", "visible", sheet(cells, merged))])
}

/// A spreadsheet of one sheet, whose XML is given without the prefix `table:`.
fn ods(rows: &str) -> Vec<u8> {
    let rows = rows.replace("table-", "table:table-").replace("number-", "table:number-");
    let rows = rows
        .replace("covered-table:", "table:covered-")
        .replace("text=", r#"office:value-type="string" office:string-value="#);
    archive(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &format!(r#"<table:table table:name="only">{rows}</table:table>"#)),
    ])
}

fn saved(workbook: &[u8]) -> NamedTempFile {
    let file = tempfile::Builder::new().suffix(".xlsx").tempfile().unwrap();
    std::fs::write(&file, workbook).unwrap();
    file
}

fn open(workbook: &[u8]) -> Result<Sheets> {
    Sheets::open(saved(workbook).path(), u64::MAX)
}

/// Each row as its line and its cells, such as `2 a|b`.
fn shown(rows: &[Row]) -> Vec<String> {
    rows.iter().map(|row| format!("{} {}", row.line, row.cells.iter().join("|"))).collect()
}

fn first_sheet(workbook: &[u8]) -> Vec<String> {
    shown(&open(workbook).unwrap().visible[0].rows)
}

fn refusal(workbook: &[u8]) -> String {
    open(workbook).err().expect("a refusal").to_string()
}

#[test]
fn visible_sheets_are_kept_apart_and_hidden_ones_are_only_named() {
    let sheets = open(&xlsx(&[
        ("old", "hidden", sheet(&texts("A1=a B1=old"), &[])),
        ("May", "visible", sheet(&texts("A1=a B1=rose"), &[])),
        ("empty", "visible", sheet("", &[])),
        ("lists", "veryHidden", sheet(&texts("A1=rose"), &[])),
        ("June", "visible", sheet(&texts("C3=b D3=oak E3=wet"), &[])),
    ]))
    .unwrap();
    assert_eq!(sheets.hidden, ["old", "lists"]);
    let visible = sheets.visible.iter().map(|sheet| (sheet.name.as_deref(), shown(&sheet.rows).concat())).collect_vec();
    assert_eq!(visible, [(Some("May"), "1 a|rose".into()), (Some("June"), "3 b|oak|wet".into())]);
}

#[test]
fn one_table_is_made_of_sheets_with_one_header_and_never_leaves_out_another() {
    let table = |second: &str| {
        let file = saved(&xlsx(&[
            ("old", "hidden", sheet(&texts("A1=id B1=x A2=z B2=0"), &[])),
            ("about", "visible", sheet(&texts("A1=Measured A2=twice"), &[])),
            ("May", "visible", sheet(&texts("A1=id B1=x A2=a B2=1"), &[])),
            ("June", "visible", sheet(&texts(second), &[])),
        ]));
        Table::open(file.path(), u64::MAX)
    };
    let joined = table("A1=Title A2=id B2=x A3=b B3=2").unwrap();
    let mut understood = Understood::default();
    joined.describe(&mut understood);
    assert_eq!(understood.sheets, ["May", "June"]);
    assert_eq!(understood.passed_over, [r#"the hidden sheet "old""#, r#"the sheet "about", which holds no table"#]);
    assert_eq!(shown(&joined.into_rows().unwrap()), ["1 id|x", "2 a|1", "3 b|2"]);
    assert!(table("A1=id B1=y A2=b B2=2").err().unwrap().to_string().contains(r#""May" and "June""#));
}

#[test]
fn merged_cells_repeat_downwards_and_a_title_stays_one_cell() {
    let cells = texts("A1=Survey A3=rose B3=a C3=wet B4=b B5=c B6=d C6=dry");
    let rows = first_sheet(&one_sheet(&cells, &["A1:C2", "A3:A5", "C3:C4", "C6:C1048576"]));
    assert_eq!(rows, ["1 Survey||", "3 rose|a|wet", "4 rose|b|wet", "5 rose|c|", "6 |d|dry"]);

    let rows = first_sheet(&ods(r#"<table-row number-rows-repeated="2"><table-cell/></table-row>
        <table-row><table-cell number-columns-repeated="2" text="a"/><table-cell number-rows-spanned="2" text="rose"/></table-row>
        <table-row><table-cell number-columns-repeated="2" text="b"/><covered-table-cell/></table-row>
        <table-row><table-cell number-columns-repeated="2" text="c"/></table-row>
        <table-row number-rows-repeated="1048571"><table-cell number-columns-repeated="16384"/></table-row>"#));
    assert_eq!(rows, ["3 a|a|rose", "4 b|b|rose", "5 c|c|"]);
}

#[test]
fn values_are_the_text_that_a_person_sees() {
    let styled = |style: u32, value: &str| format!(r#"<c s="{style}"><v>{value}</v></c>"#);
    let typed = |kind: &str, value: &str| format!(r#"<c t="{kind}"><v>{value}</v></c>"#);
    for (cell, text) in [
        (styled(DATE, "43831"), "2020-01-01"),
        (styled(DATE, "43831.75"), "2020-01-01T18:00:00"),
        (styled(DATE, "43831.9999999999"), "2020-01-02"),
        (styled(TIME, "0.354166666666667"), "08:30:00"),
        (styled(TIME, "0.500005787037037"), "12:00:00.500"),
        (styled(DURATION, "1.5"), "36:00:00"),
        (typed("d", "2020-01-01T00:00:00"), "2020-01-01"),
        (typed("n", "7.0"), "7"),
        (typed("n", "2.02001011830451E+14"), "202001011830451"),
        (typed("n", "0.1"), "0.1"),
        (typed("b", "1"), "TRUE"),
        (typed("b", "0"), "FALSE"),
        (typed("e", "#N/A"), "#N/A"),
        (typed("e", "#DIV/0!"), "#DIV/0!"),
        ("<c><f>1+1</f><v>2</v></c>".into(), "2"),
        ("<c><f>1+1</f><v/></c>".into(), "#N/A"),
    ] {
        assert_eq!(first_sheet(&one_sheet(&cell, &[])), [format!("1 {text}")], "{cell}");
    }
    let blank_result = r#"<c t="str"><f>""</f><v></v></c>"#;
    assert!(open(&one_sheet(blank_result, &[])).unwrap().visible.is_empty());
}

#[test]
fn a_stray_cell_in_the_far_corner_adds_one_row_and_few_columns() {
    let rows = first_sheet(&one_sheet(&texts("A1=a C1=rose A2=b C2=oak XFD1048576=x"), &[]));
    assert_eq!(rows, ["1 a||rose|||||||||", "2 b||oak|||||||||", "1048576 |||||||||||x"]);
}

#[test]
fn cells_that_would_take_far_more_memory_than_the_file_are_refused() {
    let far_column = (1..2000).map(|row| format!("XFD{row}=x")).join(" ");
    assert!(refusal(&one_sheet(&texts(&far_column), &[])).contains("too many cells"));

    let far_corner = ods(r#"<table-row><table-cell text="a"/></table-row>
        <table-row number-rows-repeated="1048574"><table-cell/></table-row>
        <table-row><table-cell number-columns-repeated="25"/><table-cell text="x"/></table-row>"#);
    assert!(refusal(&far_corner).contains("too many cells"));
}

#[test]
fn an_archive_that_inflates_or_is_damaged_is_refused() {
    let workbook = one_sheet(&texts("A1=a B1=rose"), &[]);
    let is_past_a_limit = |result: Result<Sheets>| matches!(result.err().unwrap().root(), Error::LimitExceeded { .. });
    assert!(is_past_a_limit(Sheets::open(saved(&workbook).path(), 100)));

    // The unpacked size of the first part stands 24 bytes into the archive's directory.
    let size = workbook.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    let declaring = |bytes: u32| [&workbook[..size], &bytes.to_le_bytes(), &workbook[size + 4..]].concat();
    assert!(is_past_a_limit(open(&declaring(1 << 30))));
    assert!(refusal(&declaring(10)).contains("cannot be read as a spreadsheet"));
    let checksum = size - 8;
    let mut damaged = workbook.clone();
    damaged[checksum] ^= 1;
    assert!(refusal(&damaged).contains("checksum"));
    assert!(refusal(b"id,label\n").contains("cannot be read as a spreadsheet"));
}
