//! Set-up and upkeep.

mod doctor;
mod init;
mod reference;
mod scratch_and_log;

use serde_json::json;

use crate::support::{
    http::{Server, respond},
    model::stream,
};

/// Lists `small` and `large`, and answers for `small` and `unlisted`.
fn endpoint() -> Server {
    Server::start(|request, socket| {
        let error = |words: &str| json!({"error": {"message": words}});
        match request.headers.get("authorization").map(String::as_str) {
            Some("Bearer dummy-model-key") => {}
            given => return respond(socket, 401, "", error(&format!("bad key {given:?}"))),
        }
        let models = json!({"data": [{"id": "small"}, {"id": "large"}]});
        match request.path.as_str() {
            "/v1/models" => respond(socket, 200, "", models),
            _ if request.body["model"] == "unlisted" || request.body["model"] == "small" => {
                stream(socket, "OK")
            }
            _ => respond(socket, 404, "", error("no such model")),
        }
    })
}
