//! Limits on memory and on the cache.

use crate::sandbox::Sandbox;

const CLASSIFY: &str = "classify photos --labels labels.csv --backbone tiny";

#[cfg(target_os = "linux")]
#[test]
fn a_limit_on_address_space_is_named_and_a_small_job_runs_under_it_on_many_threads() {
    const LIMIT: &str = "ulimit -v 1000000";
    let sandbox = Sandbox::new(20);
    // Their lists would take 1.6 GB.
    sandbox.write("f.csv", &(0..20_000).map(|item| format!("{item}.5,1.5\n")).collect::<String>());
    let (code, error) = sandbox.run_limited(LIMIT, "rank f.csv --depth 20000 --threads 2 --out lists.npy");
    assert!(code == Some(1) && error.contains("(`ulimit -v`) is 1.02 GB"), "{error}");

    let (code, error) = sandbox.run_limited(LIMIT, &format!("{CLASSIFY} --threads 32"));
    assert_eq!(code, Some(0), "{error}");
}

#[test]
fn a_cache_that_is_too_small_for_the_collection_gives_a_notice() {
    let sandbox = Sandbox::new(20);
    assert!(sandbox.expect(0, &format!("{CLASSIFY} --cache-gb 0.00002")).1.contains("cache's cap"));
    assert!(sandbox.read("kinlabel-out/summary.json").contains("cache's cap"));
    assert!(!sandbox.expect(0, CLASSIFY).1.contains("cache's cap"));
    sandbox.refuses(&format!("{CLASSIFY} --cache-gb nan"), "cache's size");
}

#[cfg(target_os = "linux")]
#[test]
fn an_allocation_that_no_check_foresaw_gives_an_error_and_no_abort() {
    let sandbox = Sandbox::new(0);
    // The file can be mapped, but not also copied.
    sandbox.write("long.toml", &" ".repeat(260_000_000));
    let (code, error) = sandbox.run_limited("ulimit -v 500000", &format!("{CLASSIFY} --threads 1 --config long.toml"));
    assert!(code == Some(1) && error.contains("(`ulimit -v`) is 0.51 GB"), "{error}");
}
