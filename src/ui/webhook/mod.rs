//! The webhook server: it checks a delivery, queues it on disk, and answers at once.

mod queue;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{HeaderMap, StatusCode},
    routing::{get, post},
};
use tokio::sync::Notify;

use crate::app::events::{Event, Events};
use crate::app::plan::NO_MODEL;
use crate::app::review::event_forge::HomeForge;
use crate::app::review::respond::{Job, MAX_TRIES, Responder};
use crate::app::review::{Attempt, ReviewContext};
use crate::infra::config;
use crate::infra::forge::{delivery, hook};
use queue::{DeliveryQueue, Earlier, Next, QueuedEvent, Taken};

/// GitHub sends no more.
const MAX_PAYLOAD_BYTES: usize = 25 << 20;

struct Server {
    secret: String,
    queue: DeliveryQueue,
    arrived: Notify,
    retry_pause: Duration,
    events: Events,
}

/// Serves until it is dropped.
pub async fn serve(context: ReviewContext, events: Events) -> Result<()> {
    let secret = config::variable_value(config::WEBHOOK_SECRET).with_context(|| {
        format!(
            "there is no secret to check deliveries with; set {}, and give the webhook the same",
            config::WEBHOOK_SECRET
        )
    })?;
    // Only the server's own settings count. A repository's are read from each base branch.
    let own = config::load_with(&Default::default(), &context.run_options.overrides)?.0;
    let home = HomeForge::find(&context, &own.forge).await;
    if own.llm.name().is_none() {
        events.warn(format!(
            "{NO_MODEL}; until then only a repository that names one is served"
        ));
    }
    let address = context.config.serve.listen;
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| {
            format!("cannot listen on {address}; choose another address with --listen")
        })?;
    let server = Arc::new(Server {
        secret,
        queue: DeliveryQueue::open(
            &config::state_dir().join("serve"),
            context.config.serve.queue.get(),
        )?,
        arrived: Notify::new(),
        retry_pause: Duration::from_secs(context.config.serve.retry_secs),
        events: events.clone(),
    });
    let paths = [
        "/",
        "/webhook",
        "/api/v1/github_webhooks",
        "/api/v1/gitea_webhooks",
    ];
    let router = paths.into_iter().fold(Router::new(), |router, path| {
        router.route(path, post(receive))
    });
    let router = router
        .route("/healthz", get("ok\n"))
        .layer(DefaultBodyLimit::max(MAX_PAYLOAD_BYTES))
        .with_state(server.clone());
    events.send(Event::Notice(format!(
        "listening on http://{}/webhook",
        listener.local_addr()?
    )));
    // A task of its own answers while the worker is busy.
    let listening = tokio::spawn(axum::serve(listener, router).into_future());
    let responder = Responder {
        run_options: context.run_options,
        run_tools: context.run_tools,
    };
    tokio::select! {
        ended = listening => bail!("the server has stopped listening: {ended:?}"),
        failed = work(&server, &responder, &home) => failed,
    }
}

/// One job at a time, so that two never write to one pull request at once.
async fn work(server: &Server, responder: &Responder, home: &HomeForge) -> Result<()> {
    loop {
        let (file, mut event) = match server.queue.next(&server.events)? {
            Next::Job(file, event) => (file, event),
            Next::Idle(longest) => {
                let _ = tokio::time::timeout(longest, server.arrived.notified()).await;
                continue;
            }
        };
        let mut job = Job::default();
        if event.starts > 1 || event.earlier.is_some() {
            job.attempt = Attempt::Repeat;
        }
        let earlier = event.earlier.take().unwrap_or_default();
        let tries = earlier.tries + 1;
        job.done = earlier.done;
        job.has_tries_left = tries < MAX_TRIES;
        let trigger = &event.trigger;
        let outcome = match home.for_delivery(event.forge, event.self_hosted, &trigger.repo) {
            Ok(forge) => {
                responder
                    .respond(forge, trigger, &mut job, &server.events)
                    .await
            }
            Err(error) => Err(error.into()),
        };
        let Err(failed) = outcome else {
            server.queue.finish(&file)?;
            continue;
        };
        let pause = job.pause_after(failed.fault, tries, server.retry_pause);
        let name = format!("{}#{}", trigger.repo, trigger.number);
        let seconds = pause.unwrap_or_default().as_secs();
        event.starts = 0;
        event.earlier = Some(Earlier {
            tries,
            not_before: jiff::Timestamp::now()
                .as_second()
                .saturating_add_unsigned(seconds),
            done: job.done,
        });
        server.queue.write(&file, &event)?;
        if pause.is_some() {
            server
                .events
                .warn(format!("{name}: {failed}. Its next try is in {seconds} s"));
        } else {
            server.queue.give_up(&file)?;
            server.events.warn(format!(
                "{name}: {failed}. It is given up, unless it is delivered again"
            ));
        }
    }
}

async fn receive(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Bytes,
) -> (StatusCode, &'static str) {
    let Some(delivery) = delivery::check(&headers, &body, &server.secret) else {
        return (
            StatusCode::UNAUTHORIZED,
            "the signature is missing or wrong\n",
        );
    };
    let Ok(payload) = serde_json::from_slice(&body) else {
        return (
            StatusCode::BAD_REQUEST,
            "the body is not JSON; set the webhook's content type to application/json\n",
        );
    };
    let Some(trigger) = hook::read(&delivery.event, &payload) else {
        return (StatusCode::OK, "nothing to do\n");
    };
    match server.queue.add(
        &delivery.id,
        QueuedEvent {
            forge: delivery.forge,
            self_hosted: hook::is_self_hosted(&payload),
            trigger,
            starts: 0,
            earlier: None,
        },
    ) {
        Ok(Taken::Queued) => {
            server.arrived.notify_one();
            (StatusCode::ACCEPTED, "queued\n")
        }
        Ok(Taken::Known) => (StatusCode::OK, "delivered before\n"),
        Ok(Taken::Full) => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the queue is full; deliver it again later\n",
        ),
        Err(error) => {
            server.events.warn(format!("{error:#}"));
            (
                StatusCode::INTERNAL_SERVER_ERROR,
                "it could not be queued\n",
            )
        }
    }
}
