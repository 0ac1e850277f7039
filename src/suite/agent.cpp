#include "suite/agent.h"

#include <set>
#include <thread>

#include "base/sha256.h"
#include "os/clock.h"
#include "os/file_lock.h"
#include "os/interrupt.h"
#include "os/process.h"
#include "runtimes/cache_folder.h"
#include "suite/wire.h"

namespace runoff::suite {
namespace {

// Seldom, since sshd takes its share of the CPUs that are being timed.
constexpr double step_period_s = 10;
constexpr std::chrono::milliseconds lock_period(200);

class Agent : public Progress {
 public:
  explicit Agent(const RunBench& run_bench) : run_bench_(run_bench) {}

  void serve() {
    say({{"agent", agent_protocol}});
    while (const std::optional<std::string> line = hear()) {
      try {
        take(read_order(parse_line(*line)));
      } catch (const Interrupted&) {
        return;
      } catch (const std::exception& error) {
        say({{"error", error.what()}});
      }
    }
  }

  void step(const std::string& what, std::optional<double> /*left_s*/) override {
    if (os::now_s() > next_step_s_) {
      next_step_s_ = os::now_s() + step_period_s;
      say({{"step", what}});
    }
    tick();
  }

  void tick() override {
    if (std::this_thread::get_id() == owner_ && !cut_ && channel_.is_ready() && hear()) {
      throw Interrupted();
    }
  }

  void note(const std::string& line) override { say({{"note", line}}); }

 private:
  std::optional<std::string> hear() {
    std::optional<std::string> line = cut_ ? std::nullopt : channel_.receive();
    cut_ = !line;
    return line;
  }

  void send(const std::string& line) {
    try {
      if (!cut_) {
        channel_.send(line);
      }
    } catch (const SystemError&) {
      cut_ = true;
    }
  }

  void say(const Document& message) { send(compact_json(message)); }

  Path stored(const File& file) const {
    return home_ / "files" / (file.sha256 + (file.executable ? "-x" : ""));
  }

  void receive_file(const File& file) {
    const os::TemporaryFolder workshop(cache_workshop());
    const Path part = workshop.path() / "file";
    os::AtomicFile written(part);
    Sha256 hash;
    while (const std::optional<std::string> data = data_of(hear().value_or(""))) {
      written.write(*data);
      hash.update(*data);
      say(Document::object());
    }
    if (hash.finish() != file.sha256) {
      throw Error("{} changed while it was copied; run the suite again", file.name);
    }
    written.commit();
    // Read-only, since every race's link shares it.
    using std::filesystem::perms;
    std::filesystem::permissions(
        part, perms::owner_read | (file.executable ? perms::owner_exec : perms::none));
    std::filesystem::rename(part, stored(file));
  }

  void fetch_missing(const std::vector<File>& files) {
    std::filesystem::create_directories(home_ / "files");
    std::vector<size_t> missing;
    std::set<Path> wanted;
    for (size_t index = 0; index < files.size(); ++index) {
      if (!os::is_file(stored(files[index])) && wanted.insert(stored(files[index])).second) {
        missing.push_back(index);
      }
    }
    say({{"missing", missing}});
    for (const size_t index : missing) {
      receive_file(files[index]);
    }
  }

  // A folder for each set of files, so that none is left over from an earlier set.
  Path lay_out(const std::vector<File>& files) const {
    std::string identity;
    for (const File& file : files) {
      identity += file.name + '\0' + stored(file).filename().string();
    }
    Path folder = home_ / "races" / sha256(identity).substr(0, key_digits);
    for (const File& file : files) {
      const Path place = folder / file.name;
      std::filesystem::create_directories(place.parent_path());
      std::error_code error;
      std::filesystem::create_hard_link(stored(file), place, error);
      if (!os::is_file(place)) {
        std::filesystem::copy_file(stored(file), place);
      }
    }
    return folder;
  }

  // Two races at once would spoil each other. Machines may share one home folder.
  void race_alone(const Order& order, const Path& result_file) {
    os::FileLock lock(home_ / ("lock-" + safe_file_name(os::describe_machine().host)));
    while (!lock.try_take()) {
      step("waiting for another race on that machine to end", std::nullopt);
      os::throw_if_interrupted();
      if (cut_) {
        throw Interrupted();
      }
      std::this_thread::sleep_for(lock_period);
    }
    if (!order.fresh && os::is_file(result_file)) {
      return note("this race went on after the connection was cut, and its result is taken");
    }
    const Result result =
        run_race_in(lay_out(order.race.files), order.race, order.label, run_bench_, *this);
    if (result.partial) {
      throw Interrupted();
    }
    os::write_atomically(result_file, result_json(result));
  }

  void take(const Order& order) {
    home_ = cache_folder() / "suites";
    fetch_missing(order.race.files);
    const Path result_file = home_ / (sha256(order.race.record.key + order.label) + ".json");
    next_step_s_ = 0;
    race_alone(order, result_file);
    os::read_chunks(result_file, [&](std::string_view piece) { send(data_line(piece)); });
    say({{"done", true}});
    if (parse_line(hear().value_or("")).contains("saved")) {
      std::filesystem::remove(result_file);
      say(Document::object());
    }
  }

  const RunBench& run_bench_;
  os::ParentChannel channel_ = os::ParentChannel::on_standard_streams();
  std::thread::id owner_ = std::this_thread::get_id();
  Path home_;
  bool cut_ = false;
  double next_step_s_ = 0;
};

}  // namespace

void run_agent(const RunBench& run_bench) {
  Agent(run_bench).serve();
}

}  // namespace runoff::suite
