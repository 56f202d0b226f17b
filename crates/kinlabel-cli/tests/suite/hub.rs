//! Downloads from a mock of Hugging Face.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::sandbox::Sandbox;

/// Answers one request with the file of that name in `folder`.
fn answer(mut stream: TcpStream, folder: &Path) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let [method, address, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!("{head:?}") };
    let name = address.rsplit('/').next().unwrap();
    let (status, content) = match fs::read(folder.join(name)) {
        Ok(content) => ("200 OK", content),
        Err(_) => ("404 Not Found\r\nX-Error-Code: EntryNotFound", Vec::new()),
    };
    let commit = "0".repeat(40);
    let about = format!("ETag: \"{name}\"\r\nX-Repo-Commit: {commit}\r\nContent-Length: {}", content.len());
    write!(stream, "HTTP/1.1 {status}\r\n{about}\r\nConnection: close\r\n\r\n").unwrap();
    if method == "GET" {
        stream.write_all(&content).unwrap();
    }
}

#[test]
fn sharded_weights_are_downloaded_once() {
    let sandbox = Sandbox::new(4);
    sandbox.run("embed photos --backbone tiny --out expected.csv");
    // The second shard holds no tensor.
    fs::rename(sandbox.path("tiny/model.safetensors"), sandbox.path("tiny/a.safetensors")).unwrap();
    sandbox.write("tiny/b.safetensors", "\x02\0\0\0\0\0\0\0{}");
    let index = r#"{"weight_map": {"one": "a.safetensors", "other": "b.safetensors"}}"#;
    sandbox.write("tiny/model.safetensors.index.json", index);

    let hub = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", hub.local_addr().unwrap());
    let folder = sandbox.path("tiny");
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&requests);
    std::thread::spawn(move || {
        for stream in hub.incoming().flatten() {
            counted.fetch_add(1, Ordering::SeqCst);
            answer(stream, &folder);
        }
    });

    for is_first in [true, false] {
        let mut command = sandbox.command("embed photos --backbone someone/sharded --out found.csv");
        command.env("HF_ENDPOINT", &address).env("NO_PROXY", "*").env("HF_HUB_CACHE", sandbox.path("hub"));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(sandbox.read("found.csv"), sandbox.read("expected.csv"));
        assert_eq!(requests.swap(0, Ordering::SeqCst) > 0, is_first);
    }
}
