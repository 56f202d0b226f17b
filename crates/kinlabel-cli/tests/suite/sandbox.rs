use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../kinlabel/tests/fixtures");

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    /// `photos/` has this many reddish and bluish images in turn, `labels.csv` labels four, and `tiny` is a backbone.
    pub fn new(images: u32) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("photos")).unwrap();
        for number in 0..images {
            let pixel = |x: u32, y: u32| {
                let (strong, faint) = (200 + (x * number + y * (number / 50)) % 50, (y * number + number / 7) % 60);
                image::Rgb(
                    if number.is_multiple_of(2) { [strong, faint, 20] } else { [20, faint, strong] }
                        .map(|value| value as u8),
                )
            };
            image::RgbImage::from_fn(20, 16, pixel).save(sandbox.path(&format!("photos/{number:03}.png"))).unwrap();
        }
        sandbox.copy(format!("{FIXTURES}/backbones/dinov2"), "tiny");
        sandbox.write("labels.csv", "id,label\n000.png,red\n001.png,blue\n002.png,red\n003.png,blue\n");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Copies a file, or a folder with all that it holds.
    pub fn copy(&self, from: impl AsRef<Path>, name: &str) {
        let from = from.as_ref();
        if from.is_dir() {
            for entry in fs::read_dir(from).unwrap().flatten() {
                self.copy(entry.path(), &format!("{name}/{}", entry.file_name().display()));
            }
        } else {
            fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
            fs::copy(from, self.path(name)).unwrap();
        }
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinlabel"));
        command.args(line.split_whitespace()).current_dir(&self.0).env("KINLABEL_CACHE", self.path("cache"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the command after `limits`, which are commands of the shell. Gives its exit code and standard error.
    #[cfg(unix)]
    pub fn run_limited(&self, limits: &str, line: &str) -> (Option<i32>, String) {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limits}; exec \"$0\" {line}"), env!("CARGO_BIN_EXE_kinlabel")]);
        let output = shell.current_dir(&self.0).env("KINLABEL_CACHE", self.path("cache")).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }

    /// Standard output and standard error, once the command has ended with `code`.
    #[track_caller]
    pub fn expect(&self, code: i32, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{line}: {error}");
        (out, error)
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.expect(0, line).0
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, cause: &str) {
        let error = self.expect(2, line).1;
        assert!(error.contains(cause), "{line}: {error}");
    }
}
