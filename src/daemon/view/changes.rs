use crate::daemon::feed::Event;
use crate::daemon::stream::Stream;

/// The latest `limit` events that are `wanted`, over all the stream's units, oldest first.
pub fn changes(stream: &Stream, limit: usize, wanted: impl Fn(&Event) -> bool) -> Vec<Event> {
    let mut events = Vec::new();
    for feed in stream.feeds.members() {
        events.extend(feed.lock().unwrap().events().filter(|event| wanted(event)).cloned());
    }
    events.sort_by_key(|event| event.time);
    events.split_off(events.len().saturating_sub(limit))
}
