//! An evaluation's scores as tables: in the paper's layouts as Markdown or LaTeX, and one to a line as CSV.

mod csv;
mod latex;
mod markdown;
mod options;
mod paper;
mod table;

pub use self::csv::csv;
pub use self::latex::latex;
pub use self::markdown::markdown;
pub use self::paper::all;
