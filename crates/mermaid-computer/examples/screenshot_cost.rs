//! Times a screenshot of the current X display, ready to send, beside `scrot` followed by
//! ImageMagick's resize to the same size. Both connect anew each time. Build it in release mode.

#![expect(clippy::print_stdout, reason = "the figures are its output")]

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use mermaid_computer::{Computer, Session};
use mermaid_core::{Fact, Part, ToolContext};

const RUNS: usize = 11;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::temp_dir().join(format!("screenshot-cost-{}.png", std::process::id()));
    let (mut ours, mut theirs, mut what) = (Vec::new(), Vec::new(), String::new());
    for _ in 0..RUNS {
        let start = Instant::now();
        let tools = Computer::new(Session::from_env()?).tools();
        let output = tools[0].call(&serde_json::json!({}), &ToolContext::new(".")).await?;
        ours.push(start.elapsed());
        let ([Fact::Screenshot(view)], [_, Part::Image(image)]) = (&*output.facts, &*output.parts)
        else {
            return Err("no screenshot was returned".into());
        };
        let size = format!("{}x{}", view.image_width, view.image_height);
        let kilobytes = image.base64.len() / 1000;
        what = format!(
            "{}x{} to {size}, {kilobytes} KB of {}",
            view.width, view.height, image.media_type
        );

        let start = Instant::now();
        run(Command::new("scrot").arg("--overwrite").arg(&file))?;
        run(Command::new("convert").arg(&file).args(["-resize", &size]).arg(&file))?;
        theirs.push(start.elapsed());
    }
    std::fs::remove_file(file)?;
    let (ours, theirs) = (median(ours), median(theirs));
    let ratio = ours.div_duration_f64(theirs);
    println!("{what}: {ours:.0?}, against {theirs:.0?} for scrot and convert ({ratio:.2}x)");
    Ok(())
}

fn run(command: &mut Command) -> Result<(), Box<dyn Error>> {
    let succeeded = command.status().is_ok_and(|status| status.success());
    if succeeded { Ok(()) } else { Err(format!("{command:?} failed: is it installed?").into()) }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
