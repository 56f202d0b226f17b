use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use crate::sandbox::Sandbox;

struct Server {
    child: Child,
    host: String,
    token: String,
}

impl Server {
    fn start(sandbox: &Sandbox) -> Self {
        let mut child = sandbox.command("review photos --labels new.csv --backbone tiny").spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let parts: Vec<&str> = line.split('/').collect();
        Self { child, host: parts[2].into(), token: parts[3].into() }
    }

    /// The status of the answer. A request with a body is a POST.
    fn ask(&self, path: &str, headers: &str, body: &str) -> u16 {
        let (mut stream, method) =
            (TcpStream::connect(&self.host).unwrap(), if body.is_empty() { "GET" } else { "POST" });
        let usual = format!("Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
        stream.write_all(format!("{method} {path} HTTP/1.1\r\n{headers}\r\n{usual}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).parse().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn answer(item: usize) -> String {
    format!(r#"[{{"item": {item}, "label": "c{item}", "was": "", "chosen_by": "review"}}]"#)
}

#[test]
fn only_its_own_page_is_answered() {
    let sandbox = Sandbox::new(10);
    let server = Server::start(&sandbox);
    let (Server { host, token, .. }, own) = (&server, format!("Host: {}", server.host));
    assert!(host.starts_with("127.0.0.1:") && *token != Server::start(&sandbox).token);
    assert_eq!(["", "image/3"].map(|path| server.ask(&format!("/{token}/{path}"), &own, "")), [200; 2]);
    assert_eq!(["/", "/image/3", "/0123/image/3"].map(|path| server.ask(path, &own, "")), [403; 3]);
    assert_eq!(
        ["10", "003.png", "..%2Flabels.csv"].map(|item| server.ask(&format!("/{token}/image/{item}"), &own, "")),
        [404, 400, 400]
    );
    for headers in [
        "Host: example.com".into(),
        format!("{own}\r\nOrigin: http://example.com"),
        format!("{own}\r\nOrigin: null"),
        format!("{own}\r\nOrigin: http://127.0.0.1:1"),
    ] {
        assert_eq!(server.ask(&format!("/{token}/labels"), &headers, &answer(1)), 403, "{headers}");
    }
    assert_eq!(server.ask("/labels", &own, &answer(1)), 403);
    assert!(!sandbox.path("new.csv").exists());
}

#[test]
fn every_confirmed_label_outlives_a_kill() {
    let sandbox = Sandbox::new(10);
    let server = Server::start(&sandbox);
    let headers = format!("Host: {0}\r\nOrigin: http://{0}", server.host);
    (0..10).for_each(|item| assert_eq!(server.ask(&format!("/{}/labels", server.token), &headers, &answer(item)), 200));
    drop(server);
    assert_eq!(
        sandbox.read("new.csv"),
        (0..10).fold("id,label,chosen_by\n".to_string(), |text, item| text + &format!("00{item}.png,c{item},review\n"))
    );
}
