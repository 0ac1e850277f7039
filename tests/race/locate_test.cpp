// The search, on runtimes that are made up: each tensor is one number, and faults are planted.
#include <gmock/gmock.h>

#include <random>

#include "race/locate_cut.h"

namespace runoff {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor scalar(double value) {
  return Tensor::of<double>(DType::float64, {}, {value});
}

std::string tensor_name(size_t index) {
  return text("t{}", index);
}

// t0 is the input, and node N makes tN from the tensors that `sources` lists for it.
Graph make_graph(const std::vector<std::vector<size_t>>& sources) {
  Graph graph{.inputs = {{"t0"}}, .outputs = {{tensor_name(sources.size())}}};
  for (const std::vector<size_t>& inputs : sources) {
    Node node{.op_type = "Mean", .outputs = {tensor_name(graph.nodes.size() + 1)}};
    std::ranges::transform(inputs, std::back_inserter(node.inputs), tensor_name);
    graph.nodes.push_back(node);
  }
  return graph;
}

Graph chain(size_t length) {
  std::vector<std::vector<size_t>> sources(length);
  for (size_t index = 0; index < length; ++index) {
    sources[index] = {index};
  }
  return make_graph(sources);
}

// What a runtime sees of the model that it runs.
struct Plan {
  std::set<std::string> computed;
  std::set<std::string> returned;

  bool fuses(const std::string& tensor) const {
    return computed.contains(tensor) && !returned.contains(tensor);
  }
};

using Quirk = std::function<double(const std::string& tensor, double value, const Plan& plan)>;

class FakeProber : public Prober {
 public:
  FakeProber(const Graph& graph, Quirk quirk) : wiring(graph), quirk_(std::move(quirk)) {}

  TensorSet expose(const Names& tensors) override {
    widest = std::max(widest, tensors.size());
    TensorSet outputs = {{wiring.graph().outputs[0].name}};
    for (const std::string& name : tensors) {
      outputs.push_back({name});
    }
    return run(make_excerpt(wiring, {{"t0", scalar(1)}}, outputs));
  }

  TensorSet run(const Excerpt& excerpt) override {
    Plan plan;
    std::map<std::string, double> values;
    for (const auto& [name, tensor] : excerpt.inputs) {
      values[name] = tensor.at<double>(0);
    }
    for (const NamedTensor& output : excerpt.outputs) {
      plan.returned.insert(output.name);
    }
    for (const Node* node : excerpt.nodes) {
      plan.computed.insert(node->outputs[0]);
    }
    for (const Node* node : excerpt.nodes) {
      double mean = 0;
      for (const std::string& input : node->inputs) {
        mean += values.at(input) / static_cast<double>(node->inputs.size());
      }
      const double value = node->op_type == "Amplify" ? 1 + (mean - 1) * 1e6
                           : node->op_type == "One"   ? 1
                                                      : mean;
      values[node->outputs[0]] = quirk_ ? quirk_(node->outputs[0], value, plan) : value;
    }
    TensorSet outputs;
    for (const std::string& name : plan.returned) {
      outputs.push_back({name, scalar(values.at(name))});
    }
    return outputs;
  }

  Wiring wiring;
  size_t widest = 0;

 private:
  Quirk quirk_;
};

struct Found {
  Location location;
  // Each by its output.
  Names nodes;
  Names cut;
  int64_t search_probes = 0;
  size_t widest = 0;
};

Found locate(const Graph& graph, const Quirk& quirk, double noise = 1e-5) {
  FakeProber reference(graph, nullptr);
  FakeProber contestant(graph, quirk);
  Progress silence;
  Trial trial({contestant.wiring, contestant}, {contestant.wiring, reference},
              {.sample = "the sample",
               .inputs = {{"t0", scalar(1)}},
               .wanted = reference.expose({}),
               .checked_error = 1,
               .noise = noise},
              silence);
  Found found;
  const Diagnosis diagnosis = diagnose(trial, found.location);
  found.search_probes = trial.probes();
  found.widest = contestant.widest;
  for (const NodeRecord& node : found.location.nodes) {
    found.nodes.push_back(node.outputs[0]);
  }
  for (const Node* node : find_smallest_cut(trial, diagnosis).excerpt.nodes) {
    found.cut.push_back(node->outputs[0]);
  }
  return found;
}

Quirk off_by(const std::map<std::string, double>& errors) {
  return [errors](const std::string& tensor, double value, const Plan&) {
    return value + (errors.contains(tensor) ? errors.at(tensor) : 0);
  };
}

TEST(Locate, BisectsALongChainWithOneExtraOutputAtATime) {
  const Found found = locate(chain(1024), off_by({{"t321", 0.5}}));
  EXPECT_EQ(found.location.finding, Finding::fault);
  EXPECT_THAT(found.nodes, ElementsAre("t321"));
  EXPECT_THAT(found.cut, ElementsAre("t321"));
  EXPECT_EQ(found.location.explains_outputs, true);
  EXPECT_LE(found.search_probes, 13);
  EXPECT_EQ(found.widest, 1U);
}

TEST(Locate, NamesThePlantedNodeInRandomGraphs) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    // Branches and residuals of all lengths. The last node gathers the loose ends.
    std::vector<std::vector<size_t>> sources(2 + random() % 60);
    std::set<size_t> loose;
    for (size_t index = 0; index < sources.size(); ++index) {
      for (size_t count = 1 + random() % 2; count > 0; --count) {
        sources[index].push_back(index - random() % std::min<size_t>(index + 1, 1 + round % 12));
        loose.erase(sources[index].back());
      }
      loose.insert(index + 1);
    }
    sources.emplace_back(loose.begin(), loose.end());
    Graph graph = make_graph(sources);
    if (round % 2 == 0) {
      std::ranges::shuffle(graph.nodes, random);
    }
    const std::string planted = tensor_name(1 + random() % sources.size());
    const Found found = locate(graph, off_by({{planted, 1e30}}));
    ASSERT_THAT(found.nodes, ElementsAre(planted)) << "round " << round;
    ASSERT_THAT(found.cut, ElementsAre(planted)) << "round " << round;
    ASSERT_LE(found.search_probes, 16) << "round " << round;
  }
}

TEST(Locate, NamesTheFirstOfTwoFaultsAndSaysThatThereIsAnother) {
  const Found found = locate(chain(40), off_by({{"t7", 0.1}, {"t30", 5}}));
  EXPECT_THAT(found.nodes, ElementsAre("t7"));
  EXPECT_EQ(found.location.explains_outputs, false);
}

TEST(Locate, ReportsTheFusedSpanWhereExposingHidesTheFault) {
  const Found found =
      locate(chain(50), [](const std::string& tensor, double value, const Plan& plan) {
        return tensor == "t22" && plan.fuses("t20") && plan.fuses("t21") ? 2 : value;
      });
  EXPECT_THAT(found.nodes, ElementsAre("t20", "t21", "t22"));
  EXPECT_EQ(found.cut, found.nodes);
  EXPECT_THAT(join(evidence(found.location), " "),
              HasSubstr(R"(Exposing "t20" and "t21" hides the fault)"));
}

TEST(Locate, CutsTheModelWhereAnyExtraOutputHidesTheFault) {
  const Found found =
      locate(chain(300), [](const std::string& tensor, double value, const Plan& plan) {
        return tensor == "t100" && plan.returned.size() == 1 ? 2 : value;
      });
  EXPECT_TRUE(found.location.gave_up);
  EXPECT_LE(found.search_probes, most_fruitless_probes + 1);
  EXPECT_THAT(found.cut, ElementsAre("t100"));
}

TEST(Locate, GoesRoundProbesThatCrash) {
  const Found found =
      locate(chain(32), [](const std::string& tensor, double value, const Plan& plan) {
        if (plan.returned.contains("t16") || plan.returned.contains("t8")) {
          throw Error("the worker crashed");
        }
        return tensor == "t5" ? 2 : value;
      });
  EXPECT_THAT(found.nodes, ElementsAre("t5"));
}

TEST(Locate, GrowsTheCutUntilTheFaultHasTheNeighboursThatItNeeds) {
  const Found found =
      locate(chain(60), [](const std::string& tensor, double value, const Plan& plan) {
        const bool hemmed_in = plan.computed.contains("t27") && plan.computed.contains("t31");
        return tensor == "t30" && hemmed_in ? 2 : value;
      });
  EXPECT_THAT(found.nodes, ElementsAre("t30"));
  EXPECT_THAT(found.cut, ElementsAre("t27", "t28", "t29", "t30", "t31"));
}

TEST(Locate, BlamesASmallFaultAndNotTheNodeThatAmplifiesIt) {
  Graph graph = chain(30);
  graph.nodes[24].op_type = "Amplify";
  const Found found = locate(graph, off_by({{"t2", 1e-7}, {"t9", 1e-4}}));
  EXPECT_EQ(found.location.finding, Finding::fault);
  EXPECT_THAT(found.nodes, ElementsAre("t9"));
  EXPECT_THAT(found.cut, ElementsAre("t9"));
  EXPECT_EQ(found.location.amplified_at.value_or(Measurement()).tensor, "t25");
}

TEST(Locate, BlamesNoNodeForRoundingThatIsAmplified) {
  Graph graph = chain(30);
  graph.nodes[24].op_type = "Amplify";
  const Found found = locate(graph, off_by({{"t22", 1e-7}}));
  EXPECT_EQ(found.location.finding, Finding::amplification);
  EXPECT_THAT(found.nodes, ElementsAre("t25"));
  EXPECT_THAT(found.cut, ElementsAre("t22", "t23", "t24", "t25"));
}

TEST(Locate, BlamesNoNodeForAnErrorThatGrowsStepByStep) {
  const Quirk rounds = [](const std::string&, double value, const Plan&) { return value + 3e-5; };
  const Found found = locate(chain(100), rounds, 1e-4);
  EXPECT_EQ(found.location.finding, Finding::drift);
  EXPECT_THAT(found.nodes, ElementsAre("t34"));
  EXPECT_EQ(found.cut.size(), 34U);
}

TEST(Locate, LooksPastDriftForAStepThatCausesTheOutputsError) {
  const Quirk quirk = [](const std::string& tensor, double value, const Plan&) {
    return value + (tensor == "t80" ? 0.5 : 3e-5);
  };
  const Found found = locate(chain(100), quirk, 1e-4);
  EXPECT_EQ(found.location.finding, Finding::fault);
  EXPECT_THAT(found.nodes, ElementsAre("t80"));
  EXPECT_THAT(found.cut, ElementsAre("t80"));
  EXPECT_LE(found.search_probes, 28);
}

TEST(Locate, PassesOverADifferenceThatGoesNoFurther) {
  Graph graph = chain(16);
  graph.nodes[8].op_type = "One";
  const Found found = locate(graph, off_by({{"t8", 1}, {"t13", 1}}));
  EXPECT_THAT(found.nodes, ElementsAre("t13"));
  EXPECT_THAT(join(evidence(found.location), " "), HasSubstr(R"("t8" was passed over)"));
}

TEST(Locate, RefusesAMismatchThatDoesNotShowAgain) {
  EXPECT_THAT([] { locate(chain(4), nullptr); },
              testing::ThrowsMessage<Error>(HasSubstr("gets the sample right")));
}

}  // namespace
}  // namespace runoff
