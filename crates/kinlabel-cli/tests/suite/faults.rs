use std::fs;
use std::time::Instant;

use crate::sandbox::Sandbox;

const CLASSIFY: &str = "classify photos --labels labels.csv --backbone tiny";

#[test]
fn twenty_kills_change_nothing() {
    let (sandbox, start) = (Sandbox::new(400), Instant::now());
    sandbox.run(&format!("{CLASSIFY} --out calm --cache-dir other"));
    let (whole, expected) = (start.elapsed(), sandbox.read("calm/predictions.csv"));
    for kill in 1..=20 {
        let mut child = sandbox.command(CLASSIFY).spawn().unwrap();
        std::thread::sleep(whole * (kill * 7 % 20 + kill) / 60);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(
            fs::read_to_string(sandbox.path("kinlabel-out/predictions.csv")).ok().is_none_or(|found| found == expected)
        );
    }
    sandbox.run(CLASSIFY);
    assert_eq!(sandbox.read("kinlabel-out/predictions.csv"), expected);
}

#[test]
fn two_runs_share_a_cache_and_damaged_entries_are_made_again() {
    let sandbox = Sandbox::new(100);
    let children = ["a", "b"].map(|out| sandbox.command(&format!("{CLASSIFY} --out {out}")).spawn().unwrap());
    children.into_iter().for_each(|child| assert!(child.wait_with_output().unwrap().status.success()));
    let entries = fs::read_dir(sandbox.path("cache/entries-v1"))
        .unwrap()
        .flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap());
    for (number, entry) in entries.flatten().enumerate() {
        let mut bytes = fs::read(entry.path()).unwrap();
        if number % 2 == 0 {
            bytes.truncate(bytes.len() / 2)
        } else {
            *bytes.last_mut().unwrap() ^= 64
        }
        fs::write(entry.path(), bytes).unwrap();
    }
    sandbox.run(&format!("{CLASSIFY} --out c"));
    assert!(
        ["b", "c"]
            .iter()
            .all(|out| sandbox.read(&format!("{out}/predictions.csv")) == sandbox.read("a/predictions.csv"))
    );
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_every_earlier_output_whole() {
    let sandbox = Sandbox::new(40);
    sandbox.run(CLASSIFY);
    let outputs = || {
        fs::read_dir(sandbox.path("kinlabel-out"))
            .unwrap()
            .flatten()
            .map(|file| (file.path(), fs::read(file.path()).unwrap()))
            .collect::<std::collections::BTreeMap<_, _>>()
    };
    let before = outputs();
    // A limit on the size of files fails a write as a full disk does.
    let line = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" {CLASSIFY} --seed 1 --cache-dir cache");
    let output = std::process::Command::new("sh")
        .args(["-c", &line, env!("CARGO_BIN_EXE_kinlabel")])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("error: cannot write"));
    assert_eq!(outputs(), before);
}

#[test]
fn without_a_network_the_error_says_how_to_use_a_local_folder() {
    let sandbox = Sandbox::new(6);
    // It hangs up on everyone.
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", hub.local_addr().unwrap());
    std::thread::spawn(move || hub.incoming().for_each(drop));
    let mut command = sandbox.command("classify photos --labels labels.csv");
    let output = command
        .env("HF_ENDPOINT", address)
        .env("NO_PROXY", "*")
        .env("HF_HUB_CACHE", sandbox.path("hub"))
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("local folder"),
        "{output:?}"
    );
}

#[test]
fn corrections_and_another_files_ids_are_not_lost() {
    let sandbox = Sandbox::new(10);
    sandbox.run(CLASSIFY);
    sandbox.run(CLASSIFY);
    assert!(!sandbox.path("kinlabel-out/predictions-earlier-1.csv").exists());
    let predictions = sandbox.read("kinlabel-out/predictions.csv");
    sandbox.write("kinlabel-out/predictions.csv", "corrected");
    let corrected = fs::File::options().write(true).open(sandbox.path("kinlabel-out/predictions.csv")).unwrap();
    corrected.set_modified(std::time::UNIX_EPOCH).unwrap();
    sandbox.run(CLASSIFY);
    assert_eq!(sandbox.read("kinlabel-out/predictions-earlier-1.csv"), "corrected");
    sandbox.run("predict kinlabel-out/model.kinlabel photos/005.png");
    assert_eq!(sandbox.read("kinlabel-out/predictions-earlier-2.csv"), predictions);

    sandbox.run("embed photos --backbone tiny -o f.npy");
    sandbox.run("rank f.npy -o f.txt");
    assert!(sandbox.read("f.npy.about.json").contains("tiny"));
    sandbox.refuses("rank f.txt -o again.txt", "ranked lists, not features");
    let timings = sandbox.expect(0, "graph f.txt -o edges.csv --timings").1;
    assert!(timings.starts_with("time: read lists 0.") && timings.contains("\ntime: write "), "{timings}");
    sandbox.write("other.csv", "1.5,2\n3,4\n");
    sandbox.refuses("rank other.csv -o f.txt", "ids of f.npy");
}
