//! Scatter plots as SVG, and the colours of classes.

use itertools::Itertools;

use crate::data::{Features, Labels};

/// The width of a panel in pixels, its margins included.
const PANEL_SIDE: usize = 420;
const MARGIN: usize = 30;
/// The baseline of a panel's title, which lies below its points.
const TITLE_BASELINE: usize = PANEL_SIDE + 5;
/// Points have whole coordinates in tenths of a pixel, which `scale(.1)` undoes.
const UNITS_PER_PIXEL: usize = 10;
/// Stands in for the extent of a layout whose points all coincide.
const MIN_EXTENT: f32 = 1e-6;
/// Okabe and Ito's colours, then Paul Tol's: people with any common colour blindness can tell neighbours here apart.
const COLOURS: [&str; 20] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d4c430", "#882255", "#44aa99", "#999933",
    "#aa4499", "#5a4fcf", "#cc6677", "#117733", "#ee8866", "#77aadd", "#8c5a2b", "#bbcc33", "#ffaabb", "#6699a0",
];

pub fn colour(class: usize) -> &'static str {
    COLOURS[class % COLOURS.len()]
}

/// A two-dimensional layout, centred in a square of whole coordinates from 0 to `side`, with its shape kept.
pub fn on_grid(layout: &Features, side: usize) -> Vec<[u16; 2]> {
    let x = Bounds::of(layout, 0);
    let y = Bounds::of(layout, 1);
    let extent = x.extent().max(y.extent()).max(MIN_EXTENT);
    let coordinate = |value: f32, bounds: &Bounds| {
        let fraction = (value - bounds.centre()) / extent + 0.5;
        (fraction * side as f32).round() as u16
    };
    let points = (0..layout.items()).map(|item| layout.row(item));
    points.map(|point| [coordinate(point[0], &x), coordinate(point[1], &y)]).collect()
}

/// The range of a layout along one axis.
struct Bounds {
    low: f32,
    high: f32,
}

impl Bounds {
    fn of(layout: &Features, axis: usize) -> Self {
        let values = (0..layout.items()).map(|item| layout.row(item)[axis]);
        Self { low: values.clone().fold(f32::MAX, f32::min), high: values.fold(f32::MIN, f32::max) }
    }

    fn extent(&self) -> f32 {
        self.high - self.low
    }

    fn centre(&self) -> f32 {
        (self.low + self.high) / 2.0
    }
}

/// One scatter plot of a figure.
pub struct Panel {
    pub title: &'static str,
    pub layout: Features<'static>,
}

/// The panels side by side, with each labelled item in its class's colour.
pub fn scatter(panels: &[Panel], labels: &Labels) -> String {
    let width = panels.len() * PANEL_SIDE;
    let height = PANEL_SIDE + MARGIN;
    let members = labels.members();
    let panels = panels.iter().enumerate().map(|(index, panel)| draw_panel(panel, index, &members)).join("\n");
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" font-family="sans-serif" font-size="15" text-anchor="middle" stroke-width="40" stroke-linecap="round" stroke-opacity=".75">
<rect width="{width}" height="{height}" fill="#fff"/>
{panels}
</svg>
"##
    )
}

/// The panel at `index` from the left. `members` has the items of each class.
fn draw_panel(panel: &Panel, index: usize, members: &[Vec<usize>]) -> String {
    let middle = index * PANEL_SIDE + PANEL_SIDE / 2;
    let title = format!(r#"<text x="{middle}" y="{TITLE_BASELINE}">{}</text>"#, panel.title);

    let left = index * PANEL_SIDE + MARGIN;
    let points = on_grid(&panel.layout, UNITS_PER_PIXEL * (PANEL_SIDE - 2 * MARGIN));
    let classes = members.iter().enumerate().map(|(class, items)| draw_class(class, items, &points)).join("\n");
    format!(r#"{title}<g transform="translate({left} {MARGIN}) scale(.1)">{classes}</g>"#)
}

/// One path with a dot for each item. A line of no length with round ends takes fewer bytes than a circle.
fn draw_class(class: usize, items: &[usize], points: &[[u16; 2]]) -> String {
    let dots = items.iter().map(|&item| points[item]).map(|[x, y]| format!("M{x} {y}h0")).join("");
    format!(r#"<path stroke="{}" d="{dots}"/>"#, colour(class))
}
