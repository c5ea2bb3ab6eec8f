//! Every page of help leads with examples that work, is grouped, and fits one screen. No flag is lost on the way.

use crate::job::shell;
use crate::support::process::Finish;
use crate::support::workspace::Workspace;

const FILTERS: [&str; 4] = ["mapper", "reducer", "sum-reducer", "top-reducer"];
const RUNNERS: [&str; 2] = ["local-runner", "hadoop-runner"];
const SCREEN_LINES: usize = 40;
const SCREEN_COLUMNS: usize = 100;

fn printed(line: &str) -> String {
    shell(&Workspace::empty(), line).succeeds().stdout.to_string()
}

pub fn commands(runner: &str) -> Vec<String> {
    let help = printed(&format!("{runner} --help"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).map(String::from).collect()
}

/// Each executable, and each command of a runner.
fn pages() -> Vec<String> {
    let of_runner = |runner| commands(runner).into_iter().map(move |command| format!("{runner} {command}"));
    FILTERS.into_iter().chain(RUNNERS).map(String::from).chain(RUNNERS.into_iter().flat_map(of_runner)).collect()
}

fn flags(help: &str) -> Vec<&str> {
    let lines = help.lines().filter(|line| line.starts_with("      --") || line.starts_with("  -"));
    lines.filter_map(|line| line.split_whitespace().take(2).find_map(|word| word.strip_prefix("--"))).collect()
}

fn examples(help: &str) -> String {
    help.lines().skip(1).take_while(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

#[test]
fn help_leads_with_an_example_and_fits_one_screen() {
    for page in pages() {
        let [short, help, all] = ["-h", "--help", "--help-all"].map(|flag| printed(&format!("{page} {flag}")));
        assert_eq!(short, help, "{page}");
        for text in [&help, &all] {
            assert!(text.starts_with("Example") && examples(text).contains(&page), "{text}");
            assert!(!text.contains("\nOptions:") && !text.contains("\nArguments:"), "a flag has no group:\n{text}");
            assert!(text.lines().all(|line| line.chars().count() <= SCREEN_COLUMNS), "{text}");
        }
        assert!(help.lines().count() <= SCREEN_LINES, "{help}");
        assert!(help.lines().last().unwrap().contains("--help-all"), "{help}");
    }
}

#[test]
fn every_example_works() {
    let prepare = r"
        mkdir -p logs models/ctr; cp instances.txt logs/today; cp weights.txt models/ctr/part-0; cp weights.txt old.txt
        printf 'user=ann\t1\t2\n' >vectors.txt; echo 'The cat sat' >queries.txt; printf 'k\ta\t1\n' >counts.txt
        local-runner index --weights weights.txt --output model.wj";
    for page in pages() {
        let workspace = Workspace::empty();
        workspace
            .command("cp")
            .args(["-R", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/."), "."])
            .finish()
            .succeeds();
        shell(&workspace, &format!("{prepare}\n{}", examples(&printed(&format!("{page} --help"))))).succeeds();
    }
}

#[test]
fn man_pages_and_completions_have_every_flag() {
    let workspace = Workspace::empty();
    for program in FILTERS.into_iter().chain(RUNNERS) {
        shell(&workspace, &format!("{program} --man-pages .; {program} --completions fish >{program}.fish")).succeeds();
    }
    for page in pages() {
        let (program, command) = page.split_once(' ').unwrap_or((&page, ""));
        let manual = workspace.read(&format!("{}.1", page.replace(' ', "-"))).to_string().replace("\\-", "-");
        let completions = workspace.read(&format!("{program}.fish")).to_string();
        let own: Vec<_> =
            completions.lines().filter(|line| command.is_empty() || line.contains(&format!(" {command}\""))).collect();
        let all = printed(&format!("{page} --help-all"));
        assert!(flags(&all).len() > flags(&printed(&format!("{page} --help"))).len(), "{all}");
        assert!(manual.contains("Example"), "{manual}");
        for flag in flags(&all) {
            assert!(manual.contains(&format!("--{flag}\\f")), "the man page of {page} lacks --{flag}");
            assert!(own.iter().any(|line| line.contains(&format!(" -l {flag} "))), "{page} cannot complete --{flag}");
        }
    }
}

#[test]
fn help_may_follow_the_flags_of_the_jar() {
    for flag in ["-help", "--help", "--help-all"] {
        assert!(printed(&format!("local-runner stream -input logs {flag}")).contains("--shuffle-values"), "{flag}");
    }
}
