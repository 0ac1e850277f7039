// The job of `runoff profile`: from a model's name to a profile.
#pragma once

#include "race/subject.h"
#include "result/profile.h"

namespace runoff {

inline constexpr double default_profile_time_s = 4;

// As the user typed them.
struct ProfileOptions {
  SubjectOptions subject;
  std::vector<std::string> runtimes;
  std::optional<int> threads;
  std::optional<double> timeout_s;
  // For the calls of all contestants. Without it, each gets default_profile_time_s.
  std::optional<double> budget_s;
  std::optional<int64_t> runs;
  std::optional<int64_t> warmup;
};

// One worker lives at a time. If it is interrupted once they have started, the profile is partial.
Profile run_profile(const ProfileOptions& options, Progress& progress);

// Whether nobody was profiled, or a contestant named with -r could not run.
bool has_failed(const Profile& profile);

}  // namespace runoff
