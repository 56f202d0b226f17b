//! Scatter plots as SVG, and the colours of classes.

use itertools::Itertools;

use crate::data::{Features, Labels};

const SIDE: usize = 420;
const MARGIN: usize = 30;
/// Okabe and Ito's colours, then Paul Tol's: people with any common colour blindness can tell neighbours here apart.
const COLOURS: [&str; 20] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d4c430", "#882255", "#44aa99", "#999933",
    "#aa4499", "#5a4fcf", "#cc6677", "#117733", "#ee8866", "#77aadd", "#8c5a2b", "#bbcc33", "#ffaabb", "#6699a0",
];

pub fn colour(class: usize) -> &'static str {
    COLOURS[class % COLOURS.len()]
}

/// A two-dimensional layout in whole numbers from 0 to `side`, with its shape kept.
pub fn on_grid(layout: &Features, side: usize) -> Vec<[u16; 2]> {
    let range = |axis: usize| {
        layout.view().column(axis).fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)))
    };
    let ranges = [range(0), range(1)];
    let extent = ranges.iter().map(|(low, high)| high - low).fold(1e-6, f32::max);
    let place = |item, axis: usize| {
        (((layout.row(item)[axis] - (ranges[axis].0 + ranges[axis].1) / 2.0) / extent + 0.5) * side as f32).round()
            as u16
    };
    (0..layout.items()).map(|item| [place(item, 0), place(item, 1)]).collect()
}

pub struct Panel {
    pub title: &'static str,
    pub layout: Features<'static>,
}

/// The panels side by side, with each labelled item in its class's colour.
pub fn scatter(panels: &[Panel], labels: &Labels) -> String {
    // Points are placed in tenths of a pixel, each as a line of no length with round ends.
    let panel = |(number, panel): (usize, &Panel)| {
        let places = on_grid(&panel.layout, 10 * (SIDE - 2 * MARGIN));
        let class = |(class, members): (usize, &Vec<usize>)| {
            let dots = members.iter().map(|&item| format!("M{} {}h0", places[item][0], places[item][1])).join("");
            format!(r#"<path stroke="{}" d="{dots}"/>"#, colour(class))
        };
        format!(
            r#"<text x="{}" y="{}">{}</text><g transform="translate({} {MARGIN}) scale(.1)">{}</g>"#,
            number * SIDE + SIDE / 2,
            SIDE + 5,
            panel.title,
            number * SIDE + MARGIN,
            labels.members().iter().enumerate().map(class).join("\n")
        )
    };
    let (width, height) = (panels.len() * SIDE, SIDE + MARGIN);
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="sans-serif" font-size="15" text-anchor="middle" stroke-width="40" stroke-linecap="round" stroke-opacity=".75">
<rect width="{width}" height="{height}" fill="#fff"/>
{}
</svg>
"##,
        panels.iter().enumerate().map(panel).join("\n")
    )
}
