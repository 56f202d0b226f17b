use kinlabel::settings::{Classifier, GraphKind, Metric, Projection, Rerank, Switch};
use kinlabel::{
    Cache, Command, Config, Error, Input, Job, OptionError, OptionName, Override, Overrides, Preset, Result, Settings,
    Spelling, Study,
};
use strum::VariantArray;

use crate::common::{assert_refused, classify, clusters, first_labels, job, write};

fn attempt(job: Job) -> Result<Settings> {
    job.classify(&clusters(30, 2, 0.1, 1).into(), &first_labels(30, 2, 4), None).map(|found| found.settings)
}

#[test]
fn typed_settings_typed_overrides_and_text_give_one_result() {
    let mut settings = Settings::preset(Preset::Paper);
    settings.classifier = Classifier::Sgc;
    settings.graph.k = Some(12);
    settings.network.epochs = 20;
    let overridden =
        Job::new(Preset::Paper).with(Override::Classifier(Classifier::Sgc)).with(Override::GraphK(Some(12)));
    let jobs = [
        Job::new(settings.clone()),
        overridden.option("network.epochs", 20),
        job("preset=paper classifier=gcn classifier=SGC graph-k=12 network.epochs=20"),
    ];
    let found = jobs.map(|job| classify(&job, &clusters(200, 4, 1.5, 1), &first_labels(200, 4, 12)));
    assert!(found.iter().all(|one| one.settings == settings && one.predictions == found[0].predictions));
}

#[test]
fn an_option_overrides_the_file_which_overrides_the_preset() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(&folder, "some.toml", "preset = 'paper'\nseed = 7\nrerank.k = 9\ngraph.k = 0\n");
    let settings = |preset| {
        let config = Config::new(preset, Some(&file), Overrides::parse([("seed", "8")]).unwrap()).unwrap();
        config.settings_for(Command::Classify).unwrap()
    };
    let found = settings(None);
    assert_eq!((found.seed, found.rerank.k, found.graph.k, found.classifier), (8, 9, None, Classifier::Appnp));
    assert_eq!(settings(Some(Preset::Default)).classifier, Classifier::Ridge);
    assert_eq!(Config::default().settings_for(Command::Rerank).unwrap().rerank.method, Rerank::Cprr);

    let read = |text: &str| Config::new(None, Some(&write(&folder, "other.toml", text)), Overrides::default());
    assert!(matches!(read("version = 3").unwrap_err().root(), Error::NewerVersion { version: 3, .. }));
    assert_refused(read("network.epoks = 3"), &["other.toml", "epoks"]);
}

#[test]
fn a_chosen_baseline_is_unrefined_but_whole_settings_are_taken_as_they_are() {
    let refine = |job| attempt(job).unwrap().refine;
    assert_eq!(refine(job("classifier=logistic")), Switch::Off);
    assert_eq!(refine(job("classifier=logistic refine=on")), Switch::On);
    assert_eq!(refine(Job::new(Settings { classifier: Classifier::Logistic, ..Settings::default() })), Switch::On);
}

#[test]
fn the_metric_goes_to_the_one_distance_that_is_taken() {
    let job = Job::default().with(Override::Metric(Metric::Cosine)).with(Override::Projection(Projection::None));
    assert_eq!(attempt(job.clone()).unwrap().rank.metric, Metric::Euclidean);
    assert_eq!(attempt(job.with(Override::Graph(GraphKind::Knn))).unwrap().rank.metric, Metric::Cosine);
}

#[test]
fn every_value_of_every_option_parses() {
    for option in OptionName::VARIANTS {
        let name = option.to_string();
        for value in option.values().iter().copied().chain(option.values().is_empty().then_some("1")) {
            assert!(!matches!(Override::parse(&name, value).unwrap(), Override::Setting(_)), "{name}");
        }
    }
}

#[test]
fn a_wrong_option_is_a_typed_error() {
    let error = |options| attempt(job(options)).unwrap_err();
    assert!(matches!(error("clasifier=sgc"), Error::Option(OptionError::Unknown { name, .. }) if name == "clasifier"));
    for options in ["classifier=svm", "seed=-1", "network.epochs=1.5", "graph.kind=star"] {
        assert!(matches!(error(options), Error::Option(OptionError::BadValue { .. })), "{options}");
    }
    for options in ["network.dropout=2", "min-confidence=nan", "ridge.share=nan", "rerank.rfe.threshold=nan"] {
        assert!(matches!(error(options), Error::OutOfRange { .. }), "{options}");
    }
    for options in ["rerank-k=5", "classifier=logistic graph=knn", "backbone=vit-base"] {
        assert!(matches!(error(options), Error::NoEffect { .. }), "{options}");
    }
    assert_refused(attempt(job("classifier=sgc,gcn")), &["2 values", "evaluate"]);
    assert_refused(attempt(Job::new(Settings { seed: u64::MAX, ..Settings::default() })), &["too large"]);
}

#[test]
fn each_interface_spells_the_remedy() {
    struct Shouting;
    impl Spelling for Shouting {
        fn option(&self, name: &str) -> String {
            name.to_uppercase()
        }
        fn option_with(&self, name: &str, value: &str) -> String {
            format!("{}={value}", self.option(name))
        }
        fn command(&self, name: &str) -> String {
            self.option(name)
        }
    }
    let error = attempt(job("rerank-k=5")).unwrap_err();
    assert_eq!(error.message(&Shouting), "RERANK-K would have no effect, because nothing is re-ranked; leave it out");
    assert!(error.to_string().starts_with("`rerank-k` would"));
}

/// The path of every setting that is a number.
fn numeric_paths(table: &toml::Table, prefix: &str) -> Vec<String> {
    let paths_of = |(name, value): (&String, &toml::Value)| match value {
        toml::Value::Table(section) => numeric_paths(section, &format!("{prefix}{name}.")),
        toml::Value::Integer(_) | toml::Value::Float(_) => vec![format!("{prefix}{name}")],
        _ => Vec::new(),
    };
    table.iter().flat_map(paths_of).collect()
}

#[test]
fn no_setting_may_be_nan_or_infinite_however_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let paths = numeric_paths(&Settings::default().to_toml().parse().unwrap(), "");
    assert!(paths.len() > 50);
    let evaluate = |study: &str| {
        let mut study = Study::read(&write(&folder, "study.toml", study), None)?;
        study.datasets[0].inputs = vec![Input::from(clusters(30, 2, 0.1, 1))];
        study.datasets[0].labels = first_labels(30, 2, 30);
        Job::default().evaluate(&study, None, false)
    };
    for (path, value) in itertools::iproduct!(&paths, ["nan", "inf", "-inf"]) {
        let name = [path.rsplit(['.', '_']).next().unwrap()];
        assert_refused(attempt(Job::default().option(path, value)), &name);

        let line = format!("{path} = {value}");
        let config = Config::new(None, Some(&write(&folder, "settings.toml", &line)), Overrides::default());
        assert_refused(config.and_then(|config| attempt(Job::new(config))), &name);
        assert_refused(evaluate(&format!("[options]\n{line}\n[[dataset]]\nname = 'a'\ninputs = []")), &name);

        // Only a float can be given such a value in the struct.
        let mut table: toml::Table = Settings::default().to_toml().parse().unwrap();
        let mut parts = path.split('.');
        let section = &mut table[parts.next().unwrap()];
        let field = parts.fold(section, |section, part| &mut section[part]);
        if field.is_float() {
            *field = toml::Value::Float(value.parse().unwrap());
            assert_refused(attempt(Job::new(table.try_into::<Settings>().unwrap())), &name);
        }
    }
}

#[test]
fn the_size_of_the_cache_is_a_finite_number_and_not_negative() {
    for gigabytes in [f64::NAN, f64::INFINITY, -1.0] {
        assert_refused(Cache::usual(None, Some(gigabytes)), &["cache's size"]);
    }
    assert_eq!(Cache::usual(None, Some(0.5)).unwrap().limit(), 500_000_000);
}
