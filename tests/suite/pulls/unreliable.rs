//! Fixes and webhook jobs behind a network that loses requests and answers.

use std::collections::BTreeSet;
use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use itertools::Itertools;
use serde_json::json;

use super::unattended::{Serving, comment};
use super::{cart, hub::Hub, hub::Kind, on, scripted};
use crate::support::{
    Repo, list,
    model::replying,
    proxy::{FAULTS, Fault, Proxy},
    terminal::eventually,
    text,
};

const QUICK: &str =
    "--set serve.retry_secs=0 --set forge.timeout_secs=3 --set llm.stall_timeout_secs=3";

fn serve<'a>(repo: &'a Repo, forge: &Proxy) -> Serving<'a> {
    Serving::start(repo, &format!("{}/api/v3", forge.server.url), QUICK)
}

fn command(serving: &Serving, id: usize, words: &str) -> u16 {
    let mut event = comment("maintainer", words);
    event["comment"]["id"] = json!(1000 + id);
    serving.github("issue_comment", &id.to_string(), &event)
}

fn jobs_in(repo: &Repo, folder: &str) -> usize {
    let folder = repo
        .root
        .with_file_name(".local/state/fixdeck/serve")
        .join(folder);
    std::fs::read_dir(folder).unwrap().count()
}

#[track_caller]
fn nothing_is_there_twice(hub: &Hub) {
    let state = hub.state();
    let all = state.comments.iter().chain(&state.inline);
    let twice: Vec<&str> = all.map(|it| text(&it["body"])).duplicates().collect();
    assert!(twice.is_empty(), "{twice:#?}");
}

#[test]
fn two_hundred_fixes_are_each_made_or_named_as_failed() {
    let model = replying("def f(a):\n    return int(a)");
    let proxy = Proxy::unreliable(&model, 0);
    let names: Vec<String> = (0..200).map(|n| format!("m{n}.py")).collect();
    let mut files = vec![("ruff.toml", "lint.select = ['S307']")];
    files.extend(
        names
            .iter()
            .map(|name| (name.as_str(), "def f(a):\n    return eval(a)\n")),
    );
    let repo = Repo::new(&files).using(&proxy.server);
    let fixed = repo.json("fix --tool ruff --set llm.stall_timeout_secs=3 --set llm.concurrency=8");
    let (edits, failures) = (list(&fixed["edits"]), list(&fixed["failures"]));
    assert!(edits.iter().all(|edit| edit["verdict"] == "verified"));
    assert!(
        failures
            .iter()
            .all(|failure| !text(&failure["reason"]).is_empty())
    );
    let named = edits.iter().chain(failures);
    let signals: Vec<_> = named.flat_map(|it| list(&it["signals"])).collect();
    assert_eq!(signals.len(), 200);
    assert!(signals.iter().map(ToString::to_string).all_unique());
    assert!(failures.len() < 10, "{failures:?}");
    assert_eq!(BTreeSet::from_iter(proxy.dealt()).len(), FAULTS.len());
    let requests = proxy.server.requests().len();
    println!(
        "{} fixed, {} failed; {} of {requests} requests spoilt",
        edits.len(),
        failures.len(),
        proxy.dealt().len()
    );
}

#[test]
fn fifty_webhook_jobs_are_each_done_or_named_as_failed_and_post_once() {
    // Most of the time goes in waits, so five servers share the jobs.
    std::thread::scope(|scope| {
        for server in 0..5 {
            scope.spawn(move || ten_webhook_jobs(server));
        }
    });
}

fn ten_webhook_jobs(salt: usize) {
    let model = scripted(&[]);
    let to_model = Proxy::unreliable(&model, salt);
    let (repo, hub) = on(Kind::GitHub, cart(&to_model.server));
    let to_forge = Proxy::unreliable(&hub.server, salt);
    let serving = serve(&repo, &to_forge);
    let mut questions = Vec::new();
    for id in 0..10 {
        let words = match id {
            0 | 5 => "/review".to_owned(),
            3 | 8 => "/improve".to_owned(),
            1 | 6 => "/describe".to_owned(),
            _ => format!("/ask {}", questions.push_mut(format!("Is {id} right?"))),
        };
        assert_eq!(command(&serving, id, &words), 202);
    }
    for ended in 1..=10 {
        eventually(
            || repo.read("../serve.log"),
            || jobs_in(&repo, "done") + jobs_in(&repo, "failed") >= ended,
        );
    }
    let failed = jobs_in(&repo, "failed");
    serving.logs("It is given up", failed);
    let answered = questions.iter().map(|words| hub.comments_with(words).len());
    assert!(answered.clone().all(|times| times <= 1));
    assert!(answered.sum::<usize>() + failed >= questions.len() && failed < 2);
    assert_eq!(hub.comments_with("Effort to review").len(), 1);
    assert_eq!(hub.comments_with("fixdeck:improve").len(), 1);
    assert_eq!((hub.counts().1, hub.state().reviews.len()), (2, 2));
    assert_eq!(hub.state().body.matches("### Summary").count(), 1);
    nothing_is_there_twice(&hub);
    assert!(to_forge.dealt().len() > 30);
    let requests = to_forge.server.requests().len() + to_model.server.requests().len();
    let spoilt = to_forge.dealt().len() + to_model.dealt().len();
    println!(
        "{} done, {failed} failed; {spoilt} of {requests} requests spoilt",
        10 - failed
    );
}

#[test]
fn every_post_whose_answer_is_lost_is_made_once() {
    for kind in [Kind::GitHub, Kind::GitLab] {
        for fault in [Fault::FailsAfter, Fault::DropsRequest] {
            let model = scripted(&[]);
            let (repo, hub) = on(kind, cart(&model));
            let posts = AtomicUsize::new(0);
            let proxy = Proxy::with(&hub.server, move |request| {
                let is_spoilt = request.method == "POST"
                    && (fault == Fault::FailsAfter && !request.path.ends_with("labels")
                        || posts.fetch_add(1, Ordering::SeqCst).is_multiple_of(2));
                is_spoilt.then_some(fault)
            });
            let version = if kind == Kind::GitHub { 3 } else { 4 };
            let api = format!("{}/api/v{version}", proxy.server.url);
            repo.run(&format!("review 1 --publish --set forge.api_url={api}"))
                .exits(0);
            assert!(proxy.dealt().len() >= 3);
            assert_eq!(hub.counts().1, 1, "{kind:?} {fault:?}");
            assert!(hub.comments_with("Preparing").is_empty());
            nothing_is_there_twice(&hub);
        }
    }
}

#[test]
fn a_job_that_cannot_learn_whether_it_posted_does_not_post_again() {
    for (words, posted) in [
        ("/ask Why?", "It is the mean."),
        ("/review --review.persistent=false", "Effort to review"),
    ] {
        let model = scripted(&[]);
        let (repo, hub) = on(Kind::GitHub, cart(&model));
        let outage = AtomicUsize::new(0);
        let proxy = Proxy::with(&hub.server, move |request| {
            if request.method == "POST" && request.body.to_string().contains(posted) {
                outage.store(4, Ordering::SeqCst);
                return Some(Fault::DropsAnswer);
            }
            let left = outage.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| {
                left.checked_sub(1)
            });
            left.ok().map(|_| Fault::FailsBefore)
        });
        let serving = serve(&repo, &proxy);
        command(&serving, 1, words);
        serving.logs("Its next try is in 0 s", 1);
        serving.logs(" is done", 1);
        assert_eq!(hub.comments_with(posted).len(), 1);
        assert!(hub.comments_with("could not be done").is_empty());
    }
}

#[test]
fn a_job_is_given_up_in_the_end_and_taken_again_when_it_is_redelivered() {
    let model = scripted(&[]);
    let is_down = Arc::new(AtomicBool::new(true));
    let shared = is_down.clone();
    let to_model = Proxy::with(&model, move |_| {
        shared.load(Ordering::SeqCst).then_some(Fault::FailsBefore)
    });
    let (repo, hub) = on(Kind::GitHub, cart(&to_model.server));
    let api = format!("{}/api/v3", hub.server.url);
    let serving = Serving::start(&repo, &api, &format!("{QUICK} --set llm.http_retries=0"));
    command(&serving, 1, "/ask Why?");
    serving.logs("It is given up", 1);
    assert_eq!(
        (
            to_model.dealt().len(),
            hub.comments_with("could not be done").len()
        ),
        (5, 1)
    );

    is_down.store(false, Ordering::SeqCst);
    assert_eq!(command(&serving, 1, "/ask Why?"), 202);
    serving.logs("/ask is done", 1);
    assert_eq!(hub.comments_with("It is the mean.").len(), 1);
    assert_eq!(command(&serving, 1, "/ask Why?"), 200);
}
