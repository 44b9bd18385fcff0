//! Generating and validating our own bundle, beside operator-sdk.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use testbed::{Scratch, built, find_program, repository};

use crate::measure::{peer, percentile};
use crate::report::Report;

const RUNS: usize = 15;

pub fn run(report: &mut Report) {
    let (Some(sdk), Some(time)) = (peer("operator-sdk", "OPERATOR_SDK"), find_program("time")) else {
        return report.skip("operator-sdk, which needs it on PATH or in OPERATOR_SDK, and GNU time");
    };
    let folder = Scratch::default();
    // The same files for both, without those that only one of them knows.
    std::fs::create_dir(folder.path("in")).unwrap();
    let source = repository().join("manifests/paddock");
    for file in ["crds.yaml", "rbac.yaml", "deployment.yaml", "samples/cdtarget.yaml", "samples/myapp.yaml"] {
        std::fs::copy(source.join(file), folder.path("in").join(Path::new(file).file_name().unwrap())).unwrap();
    }
    let (package, ours) = (source.join("package.yaml"), built("paddock-bundle"));
    let pairs = [
        (
            "generate",
            vec![
                "generate",
                "--package",
                package.to_str().unwrap(),
                "--manifests",
                source.to_str().unwrap(),
                "--version=0.1.0",
                "--out=ours",
            ],
            vec![
                "generate",
                "bundle",
                "--package=paddock",
                "--input-dir=in",
                "--version=0.1.0",
                "--output-dir=theirs",
                "--quiet",
            ],
        ),
        (
            "validate",
            vec!["validate", "ours"],
            vec!["bundle", "validate", "./ours", "--select-optional=suite=operatorframework"],
        ),
    ];
    let run = |command: &mut Command, arguments: &[&str]| {
        let started = Instant::now();
        let output = command.args(arguments).current_dir(folder.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        started.elapsed().as_secs_f64() * 1000.0
    };
    for (verb, our_arguments, their_arguments) in pairs {
        let contenders = [(&ours, &our_arguments), (&sdk, &their_arguments)];
        let memory = contenders.map(|(program, arguments)| {
            run(Command::new(&time).args(["-f", "%M", "-o", "memory"]).arg(program), arguments);
            std::fs::read_to_string(folder.path("memory")).unwrap().trim().parse::<f64>().unwrap() / 1024.0
        });
        // In turns, so that a slow spell of the machine hits both.
        let turn = |_| contenders.map(|(program, arguments)| run(&mut Command::new(program), arguments));
        let times: Vec<_> = (0..RUNS).map(turn).collect();
        let [ours, theirs] =
            [0, 1].map(|side| (percentile(times.iter().map(|it| it[side]).collect(), 50), memory[side]));
        report.add(&format!("`{verb}` of one bundle"), "ms", ours.0, ("operator-sdk", theirs.0), Some(0.1));
        report.add("Its memory", "MiB", ours.1, ("operator-sdk", theirs.1), Some(0.2));
    }
}
