//! A set of options. One that has several values is an axis of a grid.

use std::path::Path;

use itertools::Itertools;

use super::option_name::OptionName;
use super::options::Override;
use crate::data::limits;
use crate::error::check_limit;
use crate::{Error, OptionError, Remedy, Result};

/// Options, each with one value or, for `evaluate`, several. Setting one again replaces it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    /// The values of each option. None is empty.
    axes: Vec<Vec<Override>>,
    /// The first fault that [`Self::set_text_later`] met.
    fault: Option<OptionError>,
}

impl Overrides {
    /// Parses each name and text as [`Self::set_text`] does.
    ///
    /// # Errors
    /// If a name is unknown, or a text is not a value of its option.
    pub fn parse<S: AsRef<str>>(options: impl IntoIterator<Item = (S, S)>) -> Result<Self, OptionError> {
        let mut overrides = Self::default();
        for (name, text) in options {
            overrides.set_text(name.as_ref(), text.as_ref())?;
        }
        Ok(overrides)
    }

    /// Sets one option.
    pub fn set(&mut self, value: Override) {
        self.set_axis([value]);
    }

    /// Sets an axis of a grid: `evaluate` runs with each of the `values`, which should be of one option.
    pub fn set_axis(&mut self, values: impl IntoIterator<Item = Override>) {
        let values = values.into_iter().collect_vec();
        let Some(first) = values.first() else { return };
        self.axes.retain(|axis| axis[0].name() != first.name());
        self.axes.push(values);
    }

    /// Sets an option as on the command line, or a setting by its path. Commas part the values of an axis.
    ///
    /// # Errors
    /// If there is no such `name`, or `text` is not one of its values.
    pub fn set_text(&mut self, name: &str, text: &str) -> Result<(), OptionError> {
        let option = name.parse::<OptionName>().ok();
        let is_folder = option == Some(OptionName::Backbone) && Path::new(text).is_dir();
        let is_list = option.is_some_and(OptionName::in_grid) && !is_folder;
        let texts = if is_list { text.split(',').map(str::trim).collect() } else { vec![text] };
        let values: Vec<Override> = texts.into_iter().map(|text| Override::parse(name, text)).try_collect()?;
        self.set_axis(values);
        Ok(())
    }

    /// The same for a builder that cannot fail: a fault is kept, and returned when the overrides are used.
    pub(crate) fn set_text_later(&mut self, name: &str, text: &str) {
        if let Err(fault) = self.set_text(name, text) {
            self.fault.get_or_insert(fault);
        }
    }

    /// These options, and those of `base` that they do not set.
    pub(crate) fn over(&self, base: &Self) -> Self {
        let mut merged = base.clone();
        for axis in &self.axes {
            merged.set_axis(axis.iter().cloned());
        }
        merged.fault = merged.fault.or_else(|| self.fault.clone());
        merged
    }

    /// Whether a setting is set, either by its `option` or by its `path`.
    pub(crate) fn sets(&self, option: OptionName, path: &str) -> bool {
        self.axes.iter().any(|axis| axis[0].option() == Some(option) || axis[0].name() == path)
    }

    /// Whether some option has several values.
    pub(crate) fn is_grid(&self) -> bool {
        self.axes.iter().any(|axis| axis.len() > 1)
    }

    /// The one value of each option.
    pub(super) fn single(&self) -> Result<Vec<&Override>> {
        self.check()?;
        if let Some(axis) = self.axes.iter().find(|axis| axis.len() > 1) {
            let mut problem = format!("{} has {} values, but this command takes one", axis[0].name(), axis.len());
            if axis[0].option() == Some(OptionName::Backbone) {
                problem += " (to use them together, join them with +)";
            }
            return Err(Error::usage(problem, Remedy::RunInstead(&["evaluate"])));
        }
        Ok(self.axes.iter().flatten().collect())
    }

    /// Every way to take one value of each option, the last option varying fastest.
    pub(super) fn combinations(&self) -> Result<impl Iterator<Item = Vec<&Override>>> {
        self.check()?;
        let count = self.axes.iter().map(Vec::len).fold(1, usize::saturating_mul);
        check_limit("settings in a grid", count, limits::GRID, "split it")?;
        Ok(self.axes.iter().multi_cartesian_product())
    }

    fn check(&self) -> Result<(), OptionError> {
        self.fault.clone().map_or(Ok(()), Err)
    }
}
