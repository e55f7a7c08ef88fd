// Users who stay: is somebody kept out, and what did the proof show?

#include <fmt/format.h>

#include <algorithm>

#include "loadgen/cap/judge/admission.h"
#include "loadgen/cap/judge/curve.h"
#include "loadgen/cap/judge/parts.h"
#include "loadgen/cap/judge/refusals.h"

namespace eleventh::loadgen::cap {
namespace {

using enum Phase::Kind;

const Phase* following(const Record& record, const Phase& block, Phase::Kind kind) {
  const Phase* phase = record.last(kind);
  return phase != nullptr && phase->from >= block.to ? phase : nullptr;
}

std::optional<Release> find_release(const Record& record, const Phase& block, Milestone milestone) {
  const Phase* phase = following(record, block, kRelease);
  if (phase == nullptr) {
    return std::nullopt;
  }
  Release release{.leavers = 0};
  for (const Visit& visit : record.visits) {
    if (visit.role == Role::kUser && visit.left && visit.gone >= phase->from && visit.gone < phase->to) {
      release.leaver = release.leavers++ == 0 ? visit.user : release.leaver;
    }
  }
  if (const Visit* served = record.first_served(block.role, milestone, phase->from, phase->to)) {
    release.served_user = block.role == Role::kUser ? served->user : 0;
    release.after = *served->reached(milestone) - phase->from;
  }
  return release;
}

// Whether somebody of `role` was served promptly, and stayed served, while the others were kept out.
bool is_let_in(const Record& record, Role role, const Admission& admission, const Phase& block) {
  return std::ranges::any_of(record.visits, [&](const Visit& visit) {
    const std::optional<Instant> served = visit.reached(admission.milestone);
    return visit.role == role && served && visit.started >= admission.peak_since && *served <= block.to &&
           !visit.failure && visit.stream == record.baseline->stream &&
           (!visit.completed || record.baseline->whole_reply()) &&
           count_admitted(record, admission.milestone, visit.started, *served) == 0;
  });
}

// The users that one credential may have, if a second credential was served while the first was full.
std::optional<int> cap_of_credential(const Record& record, const Phase& block, Milestone milestone) {
  const Phase* phase = following(record, block, kCredentials);
  if (phase == nullptr ||
      record.first_served(Role::kSecondCredential, milestone, phase->from, phase->to) == nullptr) {
    return std::nullopt;
  }
  const auto served = static_cast<int>(std::ranges::count_if(record.visits, [&](const Visit& visit) {
    return visit.role == Role::kFirstCredential && visit.progress(phase->to) >= milestone;
  }));
  return served > 0 && served < phase->users ? std::optional(served) : std::nullopt;
}

void find_owner(const Record& record, const Phase& block, const Admission& admission, Verdict& verdict) {
  if (is_let_in(record, Role::kOwnConnection, admission, block)) {
    verdict.owner = Owner::kConnection;
  } else if (const auto each = cap_of_credential(record, block, admission.milestone)) {
    verdict.owner = Owner::kCredential;
    verdict.cap = verdict.reached = *each;
  } else if (is_let_in(record, Role::kWithoutCookie, admission, block)) {
    verdict.owner = Owner::kCredential;
  }
}

std::string doubt_about_count(const Record& record, const Phase& block, const Admission& admission) {
  if (refused_on_the_way_to(record, admission.peak, block.to)) {
    return fmt::format(
        "no more than {} users were served at once, but some were refused while far fewer were, so it may be "
        "a "
        "cap or a rate limit; give --metrics, or run it on the service's machine",
        admission.peak);
  }
  // Where streams end, some users are always new, and a long gap after their first event is no greeting.
  const bool may_be_gaps = admission.milestone > record.baseline->milestone &&
                           block.users >= record.plan.max && admission.peak > kOnPaceShare * block.users &&
                           std::ranges::any_of(record.visits, [](const Visit& visit) {
                             return visit.role == Role::kUser && visit.completed;
                           });
  if (may_be_gaps) {
    return fmt::format(
        "at most {} of {} streams were under way at once, which may be a cap or only their gaps; raise --max",
        admission.peak, block.users);
  }
  if (!admission.peak_is_sure) {
    return fmt::format(
        "there seems to be a cap of {} users or a few more, but so many were never served for long enough to "
        "be "
        "sure; aim at a longer stream, or give --metrics",
        admission.peak);
  }
  return "";
}

bool judge_probe(const Record& record, const Phase& block, Verdict& verdict) {
  const Phase* recovery = following(record, block, kRecovery);
  const Phase* release = following(record, block, kRelease);
  const auto probe_served = [&](const Phase* phase) {
    return phase != nullptr &&
           record.first_served(Role::kProbe, kFirstDelivery, phase->from, phase->to) != nullptr;
  };
  if (release == nullptr) {
    return false;  // The count was still being narrowed.
  }
  set_limit(verdict, Pattern::kHeld, block.users,
            find_blocked(record, Role::kProbe, kFirstDelivery, block.from, block.to));
  verdict.release = find_release(record, block, kFirstDelivery);
  verdict.recovers = probe_served(release) || probe_served(recovery);
  return true;
}

}  // namespace

bool judge_block(const Record& record, Verdict& verdict) {
  const Phase* block = record.last(kBlock);
  if (block == nullptr || following(record, *block, kWatch) != nullptr ||
      (!record.rounds.empty() && record.rounds.back().from >= block->to)) {
    return false;
  }
  if (block->role == Role::kProbe) {
    return judge_probe(record, *block, verdict);
  }
  const Admission admission = assess_admission(record, block->from, block->to);
  const Milestone milestone = admission.milestone;
  const Phase* recovery = following(record, *block, kRecovery);
  const Admission in_the_end = assess_admission(record, milestone, block->from, record.ended);
  // Without the proof, a pause of the whole server looks the same.
  if (admission.kept_out == nullptr || recovery == nullptr || in_the_end.peak > admission.peak) {
    return false;
  }
  const Visit* refused = first_turned_away(record, Role::kUser, admission.peak_since, block->to);
  Blocked blocked = blocked_at(refused != nullptr ? *refused : *admission.kept_out, block->to);
  if (!blocked.visit.failure && blocked.reached >= milestone) {
    blocked.served_late = true;
    blocked.waited = *blocked.visit.reached(milestone) - blocked.visit.started;
  }
  verdict.release = find_release(record, *block, milestone);
  const int readmitted = count_admitted(record, milestone, block->to, recovery->to);
  if (readmitted == 0 && admission.served > 0 && !blocked.visit.failure && blocked.reached >= kHeaders &&
      assess_flow(record, admission.peak_since, block->to).flowing == 0) {
    verdict.release.reset();
    verdict.reason =
        "some users got an event that later ones did not, and then all was quiet. It may have been a "
        "broadcast; give --probe, or --expect with what every user should get";
    return true;
  }
  set_limit(verdict, Pattern::kHeld, admission.peak, std::move(blocked));
  verdict.recovers = readmitted >= admission.peak;
  verdict.milestone = milestone;
  // The look at the aftermath ends at the greeting, which those who are kept out get too.
  if (readmitted == 0 && milestone > record.baseline->milestone && verdict.aftermath == Aftermath::kServing) {
    verdict.aftermath = Aftermath::kWedged;
  }
  // Requests that have ended hold nothing, so their slots are lost.
  const bool ended = admission.served == 0 || record.baseline->whole_reply();
  if (ended && readmitted == 0 && verdict.completed > 0) {
    verdict.pattern = Pattern::kLeak;
    verdict.failed_size = record.baseline->whole_reply() ? std::optional(admission.waiting) : std::nullopt;
    verdict.cap = verdict.reached = count_admitted(record, milestone, record.started, block->to);
  }
  if (verdict.pattern == Pattern::kHeld && readmitted > 0) {
    verdict.doubt = doubt_about_count(record, *block, in_the_end);
  }
  find_owner(record, *block, admission, verdict);
  return true;
}

}  // namespace eleventh::loadgen::cap
