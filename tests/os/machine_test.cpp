#include "os/machine.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

namespace runoff::os {
namespace {

// The files of a machine, laid out in a folder.
class FakeMachine : public testing::Test {
 protected:
  void put(const Path& file, const std::string& content) {
    std::filesystem::create_directories((root() / file).parent_path());
    write_atomically(root() / file, content);
  }

  const Path& root() const { return folder_.path(); }

  // Returns the one CPU that is left.
  int pin() {
    const int cpu = sched_getcpu();
    cpu_set_t one{};
    CPU_SET(cpu, &one);
    EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    return cpu;
  }

  void SetUp() override { ASSERT_EQ(sched_getaffinity(0, sizeof allowed_, &allowed_), 0); }
  void TearDown() override { sched_setaffinity(0, sizeof allowed_, &allowed_); }

  cpu_set_t allowed_{};

 private:
  TemporaryFolder folder_;
};

TEST(Machine, ThreadsFollowTheSmallerOfCoresAndQuota) {
  EXPECT_EQ((Machine{.physical_cores = 64}.default_threads()), 64);
  EXPECT_EQ((Machine{.physical_cores = 64, .quota_cpus = 2.5}.default_threads()), 2);
  EXPECT_EQ((Machine{.physical_cores = 64, .quota_cpus = 0.2}.default_threads()), 1);
  EXPECT_EQ((Machine{.physical_cores = 4, .quota_cpus = 16}.default_threads()), 4);
}

TEST_F(FakeMachine, ABoardNamesItsCoresAndItsPowerMode) {
  const auto core = [](const char* part) {
    return text("model name\t: ARMv8\nCPU implementer\t: 0x41\nCPU part\t: {}\n\n", part);
  };
  put("proc/cpuinfo", core("0xd05") + core("0xd05") + core("0xd0b") + core("0xfff"));
  put("proc/device-tree/model", std::string("Some Board\0", 11));
  put("var/lib/nvpmodel/status", "pmode:0002 fmode:quiet");
  put("etc/nvpmodel.conf",
      "# < POWER_MODEL ID=2 NAME=x >\n< POWER_MODEL ID=0 NAME=MAXN >\n"
      "< POWER_MODEL ID=2 NAME=15W >\n");
  const Machine machine = describe_machine(root());
  EXPECT_EQ(machine.cpu, "1x ARM core 0x41 0xfff + 2x Cortex-A55 + 1x Cortex-A76");
  EXPECT_EQ(machine.board, "Some Board");
  EXPECT_EQ(machine.power_mode, "15W");
}

TEST_F(FakeMachine, LittleCoresGetNoThreadUnlessTheyAreAllThereIs) {
  const int count = CPU_COUNT(&allowed_);
  const int big = sched_getcpu();
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed_)) {
      put(text("sys/devices/system/cpu/cpu{}/cpu_capacity", cpu), cpu == big ? "1024\n" : "414\n");
    }
  }
  EXPECT_EQ(describe_machine(root()).little_cores, count - 1);
  EXPECT_EQ(describe_machine(root()).default_threads(), 1);
  put(text("sys/devices/system/cpu/cpu{}/cpu_capacity", big), "414\n");
  EXPECT_EQ(describe_machine(root()).default_threads(), count);
}

TEST_F(FakeMachine, AJetsonIsKnownByItsSystem) {
  EXPECT_EQ(integrated_gpu_clock_mhz(root()), std::nullopt);
  put("etc/nv_tegra_release", "# R35 (release), REVISION: 4.1, GCID: 1, BOARD: t186ref\n");
  put("proc/device-tree/model", std::string("Orin\0", 5));
  put("sys/class/devfreq/17000000.ga10b/cur_freq", "624750000\n");
  EXPECT_EQ(describe_machine(root()).gpu_driver, "L4T 35.4.1");
  EXPECT_EQ(describe_machine(root()).gpus, std::vector<std::string>{"Orin"});
  EXPECT_EQ(integrated_gpu_clock_mhz(root()), 624.75);
}

TEST_F(FakeMachine, AnAcceleratorCountsIfItIsIntelsAndWithinReach) {
  put("sys/class/drm/renderD128/device/vendor", "0x10de\n");
  put("dev/dri/renderD128", "");
  put("sys/class/accel/accel0/device/vendor", "0x8086\n");
  EXPECT_TRUE(intel_accelerators(root()).empty());
  put("dev/accel/accel0", "");
  EXPECT_EQ(intel_accelerators(root()), std::vector<std::string>{"npu"});
}

TEST_F(FakeMachine, TheTightestQuotaAmongTheAncestorsCounts) {
  put("proc/self/cgroup", "0::/pods/pod:1/box\n");
  put("sys/fs/cgroup/pods/pod:1/box/cpu.max", "max 100000\n");
  EXPECT_EQ(describe_machine(root()).quota_cpus, std::nullopt);
  put("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
  put("sys/fs/cgroup/pods/pod:1/cpu.max", "250000 100000\n");
  EXPECT_EQ(describe_machine(root()).quota_cpus, 2.5);
}

TEST_F(FakeMachine, AVersionOneContainerSeesItsQuotaAtTheRoot) {
  put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(describe_machine(root()).quota_cpus, std::nullopt);
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  put("sys/fs/cgroup/cpu/cpu.stat", "nr_throttled 7\nthrottled_time 1500000000\n");
  EXPECT_EQ(describe_machine(root()).quota_cpus, 2.0);
  EXPECT_DOUBLE_EQ(read_load_counters(root()).throttled_s, 1.5);
}

TEST_F(FakeMachine, HyperThreadsOfOneCoreCountOnce) {
  EXPECT_EQ(describe_machine(root()).physical_cores, CPU_COUNT(&allowed_));
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed_)) {
      put(text("sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu), "0-1023\n");
    }
  }
  EXPECT_EQ(describe_machine(root()).physical_cores, 1);
  EXPECT_EQ(describe_machine(root()).logical_cpus, CPU_COUNT(&allowed_));
}

TEST_F(FakeMachine, AffinityLimitsThreadsAndTheLoadThatIsCounted) {
  const int cpu = pin();
  put("proc/stat", text("cpu  9 9 9 9 9 9 9 9\ncpu{} 100 20 30 999 1 2 3 50 0 0\n"
                        "cpu{} 9 9 9 9 9 9 9 9\n",
                        cpu, cpu + 1));
  put("proc/self/cgroup", "0::/\n");
  put("sys/fs/cgroup/cpu.stat", "usage_usec 5\nthrottled_usec 250000\n");
  const LoadCounters counters = read_load_counters(root());
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  EXPECT_EQ(describe_machine(root()).default_threads(), 1);
  EXPECT_DOUBLE_EQ(counters.busy_s, 150 / ticks);
  EXPECT_DOUBLE_EQ(counters.stolen_s, 50 / ticks);
  EXPECT_DOUBLE_EQ(counters.throttled_s, 0.25);
}

TEST_F(FakeMachine, WhatCouldSpoilARunIsRecorded) {
  put("sys/class/power_supply/mouse/status", "Discharging\n");
  put("sys/class/power_supply/mouse/scope", "Device\n");
  const Machine plain = describe_machine(root());
  EXPECT_FALSE(plain.on_battery || plain.wsl || plain.virtual_machine || plain.emulated);

  put("sys/class/power_supply/BAT0/status", "Discharging\n");
  put("proc/cpuinfo", "model\t\t: 85\nmodel name\t: Some CPU @ 2GHz\nflags\t: fpu hypervisor\n");
  put("proc/sys/kernel/osrelease", "5.15.1-microsoft-standard-WSL2\n");
  put("proc/sys/kernel/arch", "another\n");
  put("proc/meminfo", "MemTotal:       2048 kB\n");
  put("etc/os-release", "NAME=x\nPRETTY_NAME=\"Debian 12\"\n");
  put(text("sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", pin()), "powersave\n");
  const Machine laptop = describe_machine(root());
  EXPECT_TRUE(laptop.on_battery && laptop.wsl && laptop.virtual_machine && laptop.emulated);
  EXPECT_EQ(laptop.cpu, laptop.architecture + " emulated on Some CPU @ 2GHz");
  EXPECT_EQ(laptop.system, "Debian 12, Linux 5.15.1-microsoft-standard-WSL2");
  EXPECT_EQ(laptop.memory_bytes, 2048 * 1024);
  EXPECT_EQ(laptop.governor, "powersave");
}

}  // namespace
}  // namespace runoff::os
