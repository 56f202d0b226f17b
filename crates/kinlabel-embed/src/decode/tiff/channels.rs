//! Finds the pages that are channels of one picture, from the description that ImageJ or OME writes.

/// The channels of the first picture are the pages 0, `step`, 2 * `step` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChannelPages {
    pub count: usize,
    pub step: usize,
}

impl ChannelPages {
    /// What the description of a file with this many pages says, if it speaks of channels that are all there.
    pub fn described_by(description: &str, pages: usize) -> Option<Self> {
        if description.starts_with("ImageJ=") {
            Self::of_imagej(description, pages)
        } else {
            Self::of_ome(description, pages)
        }
    }

    /// ImageJ writes a `name=value` on each line, and keeps the channels of a picture together.
    fn of_imagej(description: &str, pages: usize) -> Option<Self> {
        let count = description.lines().find_map(|line| line.strip_prefix("channels="))?.parse().ok()?;
        (1..=pages).contains(&count).then_some(Self { count, step: 1 })
    }

    /// OME's XML gives the number of channels (C), slices (Z) and times (T), and their order with the fastest first.
    fn of_ome(xml: &str, pages: usize) -> Option<Self> {
        let order = attribute(xml, "DimensionOrder")?.strip_prefix("XY")?;
        let size = |axis: char| attribute(xml, &format!("Size{axis}"))?.parse::<usize>().ok();
        let planes = |axes: &str| axes.chars().try_fold(1, |planes: usize, axis| planes.checked_mul(size(axis)?));
        let (faster_axes, _) = order.split_once('C')?;
        // With fewer pages, the planes are spread over several files.
        (1..=pages).contains(&planes(order)?).then_some(Self { count: size('C')?, step: planes(faster_axes)? })
    }
}

/// The value of the first attribute with this name.
fn attribute<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    // The space tells `SizeZ` from `PhysicalSizeZ`.
    let (_, rest) = xml.split_once(&format!(" {name}="))?;
    rest.split(['"', '\'']).nth(1)
}
