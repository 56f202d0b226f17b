//! Pages, plots and tables for people.

mod collection;
mod evaluation;
mod html;
mod page;
mod plot;
pub(crate) mod tables;
pub(crate) mod thumbnail;

pub(crate) use self::collection::{of_collection, review_page};
pub(crate) use self::evaluation::{EVALUATION_FILE_NAME, figure_as_svg, is_evaluation, of_evaluation};
pub(crate) use self::html::FILE_NAME;
pub(crate) use self::page::{Highlights, Page};
