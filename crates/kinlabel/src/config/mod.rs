//! From what the user chose to the [`Settings`] in force.
//!
//! There are three layers, each over the one before: a preset or whole settings, a settings file, and overrides. Text
//! is parsed when a layer is made, so everything after that is typed.

mod context;
mod effect;
mod option_name;
mod options;
mod overrides;
mod parse;
mod patch;
mod settings;

use std::path::Path;

use itertools::Itertools;

pub use self::context::Command;
pub(crate) use self::context::Context;
pub use self::option_name::OptionName;
pub use self::options::Override;
pub use self::overrides::Overrides;
pub use self::parse::parse_choice;
pub(crate) use self::patch::read_versioned_toml;
pub use self::patch::{Patch, SettingsFile};
pub use self::settings::{NodeFeatures, Preset, Projection, Settings, Switch};
use crate::data::Automatic;
use crate::{Error, Result};

/// The settings that the other layers change.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Base {
    /// The preset that the settings file names, or else the command's [usual one](Command::usual_preset).
    #[default]
    Usual,
    /// This preset.
    Preset(Preset),
    /// These settings.
    Settings(Box<Settings>),
}

/// What the user chose.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// The first layer.
    pub base: Base,
    /// The second layer.
    pub file: Option<SettingsFile>,
    /// The last layer.
    pub overrides: Overrides,
}

impl Config {
    /// The three layers as a command line or a Python call gives them.
    ///
    /// # Errors
    /// If the settings `file` cannot be read, or holds something that is not a setting.
    pub fn new(preset: Option<Preset>, file: Option<&Path>, overrides: Overrides) -> Result<Self> {
        let base = preset.map_or(Base::Usual, Base::Preset);
        let file = file.map(SettingsFile::read).transpose()?;
        Ok(Self { base, file, overrides })
    }

    /// The settings in force for a command on its usual input: images for `embed`, and otherwise features or lists.
    ///
    /// # Errors
    /// [`Error::OutOfRange`] for a setting out of its range, and [`Error::NoEffect`] for an override that would change
    /// nothing.
    pub fn settings_for(&self, command: Command) -> Result<Settings> {
        self.resolve(&Context::of(command))
    }

    /// The same for a job whose input is known.
    pub(crate) fn resolve(&self, context: &Context) -> Result<Settings> {
        let overrides = self.overrides.single()?;
        let settings = self.layered(&overrides, context)?;
        // Turning off a step that does not run is what the user asked for, so it is no mistake.
        for name in overrides.iter().filter(|chosen| !chosen.turns_off()).filter_map(|chosen| chosen.option()) {
            if let Some(reason) = effect::why_unused(name, &settings, context) {
                return Err(Error::no_effect(&[name.into()], reason));
            }
        }
        effect::check_inputs_are_used(&settings, context)?;
        Ok(settings)
    }

    /// The settings for each combination of the overrides' values, the last override varying fastest.
    ///
    /// An override without effect is dropped from its combination, and combinations that are then equal count once.
    pub(crate) fn grid(&self, context: &Context) -> Result<Vec<Settings>> {
        let mut grid = Vec::new();
        for mut overrides in self.overrides.combinations()? {
            let settings = self.layered(&overrides, context)?;
            let has_effect = |name| effect::why_unused(name, &settings, context).is_none();
            overrides.retain(|chosen| chosen.option().is_none_or(has_effect));
            grid.push(self.layered(&overrides, context)?);
        }
        Ok(grid.into_iter().unique_by(Settings::to_toml).collect())
    }

    /// Whether any layer but a preset gives `min_confidence`.
    pub(crate) fn sets_min_confidence(&self) -> bool {
        let in_file = self.file.as_ref().is_some_and(|file| file.sets("min_confidence"));
        in_file
            || self.overrides.sets(OptionName::MinConfidence, "min_confidence")
            || matches!(self.base, Base::Settings(_))
    }

    fn layered(&self, overrides: &[&Override], context: &Context) -> Result<Settings> {
        let mut settings = self.base_settings(context.command);
        let starts_with_baseline = settings.classifier.is_baseline();
        if let Some(file) = &self.file {
            settings = file.apply(&settings)?;
        }
        // Which setting `metric` names depends on the others, so it comes last.
        for chosen in overrides.iter().sorted_by_key(|chosen| matches!(chosen, Override::Metric(_))) {
            chosen.apply(&mut settings, context.command)?;
        }
        // A baseline is only a baseline unrefined, so choosing one turns off the refinement unless that is asked for.
        // The same goes for the class names.
        let is_chosen = |option: OptionName, path: &str| {
            let names_it = |chosen: &&Override| chosen.option() == Some(option) || chosen.name() == path;
            self.file.as_ref().is_some_and(|file| file.sets(path)) || overrides.iter().any(names_it)
        };
        if settings.classifier.is_baseline() && !starts_with_baseline {
            if !is_chosen(OptionName::Refine, "refine") {
                settings.refine = Switch::Off;
            }
            if !is_chosen(OptionName::UseNames, "use_names") {
                settings.use_names = Automatic::Off;
            }
        }
        settings.check()?;
        Ok(settings)
    }

    fn base_settings(&self, command: Command) -> Settings {
        match &self.base {
            Base::Settings(settings) => Settings::clone(settings),
            Base::Preset(preset) => Settings::preset(*preset),
            Base::Usual => {
                let named_in_file = self.file.as_ref().and_then(SettingsFile::preset);
                Settings::preset(named_in_file.unwrap_or(command.usual_preset()))
            }
        }
    }
}

impl From<Settings> for Config {
    fn from(settings: Settings) -> Self {
        Self { base: Base::Settings(Box::new(settings)), ..Self::default() }
    }
}

impl From<Preset> for Config {
    fn from(preset: Preset) -> Self {
        Self { base: Base::Preset(preset), ..Self::default() }
    }
}

/// Refuses given lists or edges that none of the settings of a `grid` would use.
pub(crate) fn check_grid_uses_inputs(grid: &[Settings], context: &Context) -> Result<()> {
    let checks = grid.iter().map(|settings| effect::check_inputs_are_used(settings, context));
    checks.find_or_first(Result::is_ok).unwrap_or(Ok(()))
}

/// An option's value in `settings` as text, or nothing if it has no effect there.
pub(crate) fn effective_value(name: OptionName, settings: &Settings, context: &Context) -> Option<String> {
    let is_used = effect::why_unused(name, settings, context).is_none();
    is_used.then(|| name.value_in(settings, context.command))
}
