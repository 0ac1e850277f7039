// The timing loop, with what the JIT compiler and the garbage collector did meanwhile.
using System.Diagnostics;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Text.Json;

namespace Runoff.Worker;

sealed class Stopclock
{
    // A method is compiled again after 30 calls, twice over, and counting starts only once nothing
    // new has been compiled for 100 ms.
    private const int QuietCalls = 40;
    private const long QuietNs = 250_000_000;
    private const long MostSettlingNs = 3_000_000_000;
    private const int OverheadSamples = 31;
    private static readonly double NsPerTick = 1e9 / Stopwatch.Frequency;
    private static readonly long Origin = Stopwatch.GetTimestamp();

    private bool _hasSettled;
    private long _warmupCalls;
    private long _timedCalls;
    private long _collections;
    private long _fullCollections;
    private TimeSpan _paused;

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static long NowNs() => (long)((Stopwatch.GetTimestamp() - Origin) * NsPerTick);

    public Reply Time(ICall[] calls, JsonElement request)
    {
        var first = (int)(request.Number("first") % calls.Length);
        var (untimed, batch, group) = (request.Number("untimed"), request.Number("batch", 1), request.Number("group", 1));
        var (least, most) = (request.Number("min_samples", 1), request.Number("max_samples", 1));
        var durationNs = request.Number("duration_ns");
        if (first < 0 || batch < 1 || group < 1)
        {
            throw new WorkerException("`time` needs counts above zero");
        }
        // A lone call is a first call, whose time belongs to the cold start.
        var isFirstCall = !_hasSettled && untimed == 0 && most == 1;
        var untimedNs = isFirstCall ? 0 : SettleOnce(calls);
        var next = first;
        var overheadNs = Enumerable.Range(0, OverheadSamples).Select(_ => TimeBatch(calls, ref next, 0)).Order().ElementAt(OverheadSamples / 2);
        var samples = new List<long>((int)Math.Min(most, 1 << 16));
        untimedNs += TimeBatch(calls, ref next, untimed);

        next = first;
        var before = (All: GC.CollectionCount(0), Full: GC.CollectionCount(2), Paused: GC.GetTotalPauseDuration());
        for (long totalNs = 0; samples.Count < most;)
        {
            samples.Add(TimeBatch(calls, ref next, batch));
            totalNs += samples[^1];
            if (totalNs >= durationNs && samples.Count >= least && samples.Count % group == 0)
            {
                break;
            }
        }
        if (!isFirstCall)
        {
            _collections += GC.CollectionCount(0) - before.All;
            _fullCollections += GC.CollectionCount(2) - before.Full;
            _paused += GC.GetTotalPauseDuration() - before.Paused;
            _timedCalls += samples.Count * batch;
        }
        var counters = new Reply
        {
            ["jit_warmup_calls"] = _warmupCalls,
            ["calls"] = _timedCalls,
            ["garbage_collections"] = _collections,
            ["full_garbage_collections"] = _fullCollections,
            ["garbage_pause_us"] = (long)_paused.TotalMicroseconds,
        };
        return new() { ["untimed_ns"] = untimedNs, ["samples_ns"] = samples, ["overhead_ns"] = overheadNs, ["counters"] = counters };
    }

    // Calls until the JIT compiler has nothing left to do. Returns the time that took.
    public long SettleOnce(ICall[] calls)
    {
        if (_hasSettled)
        {
            return 0;
        }
        _hasSettled = true;
        var startNs = NowNs();
        var (methods, busyAtNs, busyAtCall, next) = (0L, startNs, 0L, 0);
        while (NowNs() - startNs < MostSettlingNs && (NowNs() - busyAtNs < QuietNs || _warmupCalls - busyAtCall < QuietCalls))
        {
            TimeBatch(calls, ref next, 1);
            ++_warmupCalls;
            if (JitInfo.GetCompiledMethodCount() is var count && count != methods)
            {
                (methods, busyAtNs, busyAtCall) = (count, NowNs(), _warmupCalls);
            }
        }
        return NowNs() - startNs;
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    private static long TimeBatch(ICall[] calls, ref int next, long count)
    {
        var startNs = NowNs();
        for (long call = 0; call < count; ++call)
        {
            calls[next].Run();
            next = next + 1 == calls.Length ? 0 : next + 1;
        }
        return NowNs() - startNs;
    }
}
