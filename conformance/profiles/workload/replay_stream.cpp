// The actions of `sse`.

#include "conformance/profiles/shared/event_stream.h"
#include "conformance/profiles/workload/replay.h"

namespace eleventh::conformance::workload {

std::optional<Replay::Allowed> Replay::perform_stream_action(const Call& call) {
  const auto name = text_at(call.action, "do");
  if (name == "stream") return stream(call);
  if (name == "emit") return emit(call);
  if (name == "read_last_event_id") return expect_value(call, {stimuli_.last_event_id}, {{"SSE-3"}});
  return std::nullopt;
}

Replay::Allowed Replay::stream(const Call& call) {
  state_.stages.back().sent = true;
  auto& stream = state_.stream.emplace();
  stream.began = call.strand.now.time;
  if (call.action.contains("max_events")) stream.max_events = number_at(call.action, "max_events");
  if (const int lifetime = number_at(call.action, "max_ms"); lifetime > 0 && lifetime < kUnreachedMs)
    stream.lifetime = Duration(lifetime);
  in_stream_ = true;
  auto allowed = play_inner(call, {{"SSE-1"}});
  in_stream_ = false;
  stream.threw = allowed.kind == Allowed::kThrow;
  // Once the response has begun, an exception may have nowhere to go.
  if (stream.threw) allowed.kind = Allowed::kEither;
  return allowed;
}

Replay::Allowed Replay::emit(const Call& call) {
  auto& stream = *state_.stream;
  const auto times = static_cast<std::size_t>(number_at(call.action, "times"));
  const bool ticks = times == kEndless && stream.max_events >= kEndless;
  if (!stream.tick) {
    if (call.action.contains("event_id")) stream.last_id = text_at(call.action, "event_id");
    const auto event = event_as_dispatched(stream.last_id, text_at(call.action, "data"));
    if (ticks) stream.tick = event;
    stream.due.insert(stream.due.end(), ticks ? 0 : std::min(times, stream.max_events - stream.due.size()),
                      event);
  }
  const bool limited = stream.lifetime || stream.due.size() == stream.max_events;
  if (times == kEndless && call.fact == Fact::kUnknown) {
    if (limited || stimuli_.departed) return unfinished({{limited ? "SSE-3" : "SSE-4"}}, "ends its stream");
    state_.ticking = true;
    return {Allowed::kUnfinished};
  }
  return {limited ? Allowed::kEither : Allowed::kReturn, {{stimuli_.departed ? "SSE-4" : "SSE-2"}}};
}

}  // namespace eleventh::conformance::workload
