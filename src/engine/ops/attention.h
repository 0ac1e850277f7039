// Which keys each query may attend to, by position alone.
#pragma once

#include "engine/operator.h"
#include "engine/ops/window.h"

namespace runoff::engine::ops {

// The internal operator Band sets the other scores to minus infinity. Its optional second input
// has the number of real keys for each item of the batch, with which the queries then end.
struct Band {
  int64_t queries = 0;
  int64_t keys = 0;
  // The key at the position of the first query.
  int64_t offset = 0;
  // How far a query sees to either side. Negative for no limit.
  int64_t left = -1;
  int64_t right = -1;

  static Band of(const Call& call);

  // `length` may be null. Neither end ever falls from one query to the next.
  Range visible(int64_t query, const int64_t* length) const {
    const int64_t real = length == nullptr ? keys : std::clamp<int64_t>(*length, 0, max_elements);
    const int64_t own = query + (length == nullptr ? offset : real - queries);
    const int64_t end = std::min(real, keys);
    const int64_t last = right < 0 ? end : std::clamp<int64_t>(own + right + 1, 0, end);
    return {left < 0 ? 0 : std::clamp<int64_t>(own - left, 0, last), last};
  }
};

}  // namespace runoff::engine::ops
