// The ways to stop a model that would take all time or memory.
#include <thread>

#include "base/testing.h"
#include "engine/network.h"

namespace runoff::engine {
namespace {

// Without an end. Each turn applies the operator to the carried value, twice over.
Network endless_loop(const std::string& op_type) {
  const auto body = std::make_shared<Graph>();
  body->inputs = {{.name = "turn"}, {.name = "goes"}, {.name = "before"}};
  body->nodes = {{op_type, {"before", "before"}, {"after"}, {{"axis", 0}}}};
  body->outputs = {{.name = "goes"}, {.name = "after"}};
  Network network;
  network.output(network.node("Loop", {"", "", network.input({2})},
                              {{"body", std::shared_ptr<const Graph>(body)}}));
  return network;
}

TEST(Loop, StopsAtTheLimitOfIterations) {
  EXPECT_TRUE(
      fails_with("limit of 77", [] { endless_loop("Max").run({.limits = {.iterations = 77}}); }));
}

TEST(Loop, StopsAtTheLimitOfElements) {
  EXPECT_TRUE(fails_with("limit of 5000",
                         [] { endless_loop("Concat").run({.limits = {.elements = 5000}}); }));
}

TEST(Loop, StopsWhenAnotherThreadInterrupts) {
  const Network network = endless_loop("Max");
  const auto engine = network.load({.limits = {.iterations = std::numeric_limits<int64_t>::max()}});
  const std::jthread other([&](const std::stop_token& token) {
    while (!token.stop_requested()) {
      engine->interrupt();
      std::this_thread::yield();
    }
  });
  EXPECT_THROW(engine->run(network.samples), Interrupted);
}

}  // namespace
}  // namespace runoff::engine
