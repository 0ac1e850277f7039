// The protocol's `drive` request: load on several callers, each on its own thread.
using System.Text.Json;

namespace Runoff.Worker;

sealed class Driver(JsonElement request)
{
    // For the threads to start, before the first request of an open loop is due.
    private const long StartUpNs = 20_000_000;
    // Thread.Sleep counts in milliseconds, and may overrun by one.
    private const long SpinNs = 1_500_000;

    private readonly long[] _arrivalsNs = request.Numbers("arrivals_ns");
    private readonly long _untimed = request.Number("untimed");
    private readonly long _least = request.Number("min_requests");
    private readonly long _most = request.Number("max_requests");
    private readonly long _durationNs = request.Number("duration_ns");
    private readonly long _timeoutNs = request.Number("timeout_ns");
    // When each caller that waits for a thread sent its request.
    private readonly Queue<long> _waitingNs = new(new long[request.Number("callers", 1)]);
    private readonly List<(int Index, long DueNs, long StartNs, long EndNs)> _log = [];
    private readonly List<int> _unanswered = [];
    private readonly List<long> _lagsNs = [];
    private long _originNs;
    private int _next;
    private volatile bool _hasEnded;

    private long NowNs => Stopclock.NowNs() - _originNs;

    public Reply Run(ICall[][] lanes)
    {
        _originNs = Stopclock.NowNs() + (_arrivalsNs.Length == 0 ? 0 : StartUpNs);
        Task.WaitAll([.. lanes.Take(_waitingNs.Count).ToArray()
            .Select(calls => Task.Factory.StartNew(() => RunLane(calls), TaskCreationOptions.LongRunning))]);
        if (_arrivalsNs.Length > 0)
        {
            _log.Sort();
        }
        return new()
        {
            ["due_ns"] = _log.Select(entry => entry.DueNs),
            ["start_ns"] = _log.Select(entry => entry.StartNs),
            ["end_ns"] = _log.Select(entry => entry.EndNs),
            ["unanswered"] = _unanswered.Order(),
            ["lag_ns"] = _lagsNs,
        };
    }

    private void RunLane(ICall[] calls)
    {
        var buffers = new Buffers();
        void Serve(int index)
        {
            calls[index % calls.Length].Run();
            calls[index % calls.Length].Outputs(buffers);
        }
        try
        {
            if (_arrivalsNs.Length == 0)
            {
                RunClosed(Serve);
            }
            else
            {
                RunOpen(Serve);
            }
        }
        catch
        {
            _hasEnded = true;
            throw;
        }
    }

    // The queue is the schedule itself: a free thread takes the next request, whenever that is due.
    private void RunOpen(Action<int> serve)
    {
        while (!_hasEnded && Interlocked.Increment(ref _next) - 1 is var index && index < _arrivalsNs.Length)
        {
            var dueNs = _arrivalsNs[index];
            var startNs = NowNs;
            var wasIdle = startNs <= dueNs;
            for (; startNs < dueNs; startNs = NowNs)
            {
                Thread.Sleep((int)(Math.Max(dueNs - startNs - SpinNs, 0) / 1_000_000));
            }
            var isInTime = startNs - dueNs < _timeoutNs;
            if (isInTime)
            {
                serve(index);
            }
            var endNs = NowNs;
            lock (_log)
            {
                _log.Add((index, dueNs, startNs, endNs));
                if (wasIdle)
                {
                    _lagsNs.Add(startNs - dueNs);
                }
                if (!isInTime)
                {
                    _unanswered.Add(index);
                }
            }
        }
    }

    // Requests that end after the last one counted are dropped, so all that count met the full load.
    private void RunClosed(Action<int> serve)
    {
        while (!_hasEnded)
        {
            long dueNs;
            int index;
            lock (_log)
            {
                (dueNs, index) = (_waitingNs.Dequeue(), _next++);
            }
            var startNs = NowNs;
            serve(index);
            var endNs = NowNs;
            lock (_log)
            {
                _waitingNs.Enqueue(endNs);
                if (index >= _untimed && !_hasEnded)
                {
                    _log.Add((index, dueNs, startNs, endNs));
                    _hasEnded = _log.Count >= _most || (_log.Count >= _least && endNs - _log[0].StartNs >= _durationNs);
                }
            }
        }
    }
}
