// Answers the protocol's requests, for any adapter.
using System.Runtime.InteropServices;
using System.Text.Json;

namespace Runoff.Worker;

sealed class Server
{
    private readonly TensorFiles _files = new();
    private readonly Buffers _inputBuffers = new();
    private readonly Buffers _outputBuffers = new();
    private readonly Stopclock _stopclock = new();
    private readonly List<ICaller> _callers = [];
    private IModel? _model;
    private Signature[] _inputs = [];
    // For each caller, a call for each sample.
    private ICall[][] _calls = [];

    private IModel Model => _model ?? throw new WorkerException("there is no model; send `load` first");
    private ICall[][] Calls => _calls is [[_, ..], ..] ? _calls : throw new WorkerException("there is nothing to time; send `bind` first");

    public static Reply Greeting(string version) => new()
    {
        ["runtime"] = Adapter.Name,
        ["version"] = version,
        ["capabilities"] = new Reply
        {
            ["ops"] = (string[])["load", "infer", "bind", "time", "release", "drive", .. Adapter.OptionalOperations],
            ["max_in_flight"] = 1,
            ["rereads_inputs"] = true,
            ["keeps_output_file"] = true,
            ["throughput_mode"] = true,
        },
    };

    public Reply Answer(JsonElement request) => request.Text("op") switch
    {
        "load" => Load(request),
        "infer" => Infer(request),
        "bind" => Bind(request),
        "time" => _stopclock.Time(Calls[0], request),
        "drive" => Drive(request),
        "release" => Release(request),
        "placement" => new() { ["devices"] = Model.Placement(Inputs(request.Items("inputs"), new()), request.Text("folder")) },
        var op => throw new WorkerException($"this worker has no operation \"{op}\""),
    };

    private Reply Load(JsonElement request)
    {
        if (_model is not null)
        {
            throw new WorkerException("a worker loads one model; start another worker");
        }
        var load = LoadRequest.Of(request);
        var instances = (int)request.Number("instances", 1);
        var shares = request.Flag("throughput_mode");
        // Each caller brings its own thread to the one pool.
        var model = Adapter.Load(shares ? load with { Threads = Math.Max(load.Threads - instances + 1, 1) } : load);
        while (_callers.Count < instances)
        {
            _callers.Add((shares || _callers.Count == 0 ? model : Adapter.Load(load)).NewCaller());
        }
        (_model, _inputs) = (model, load.Inputs);
        var effect = model.InEffect;
        effect["threads"] = load.Threads;
        ((Reply)effect["settings"]!)["framework"] = RuntimeInformation.FrameworkDescription;
        return effect;
    }

    private Reply Infer(JsonElement request)
    {
        _ = Model;
        var startNs = Stopclock.NowNs();
        using var call = _callers[0].Bind(Inputs(request.Items("inputs"), _inputBuffers));
        var boundNs = Stopclock.NowNs();
        call.Run();
        var runNs = Stopclock.NowNs();
        var outputs = call.Outputs(_outputBuffers);
        var endNs = Stopclock.NowNs();
        return new()
        {
            ["outputs"] = _files.Write(request.Text("output_file"), outputs),
            ["times"] = new Reply { ["copy_in_ns"] = boundNs - startNs, ["model_ns"] = runNs - boundNs, ["copy_out_ns"] = endNs - runNs },
        };
    }

    private Reply Bind(JsonElement request)
    {
        _ = Model;
        var samples = request.Items("samples").Select(sample => Inputs(sample.EnumerateArray(), new())).ToArray();
        var earlier = _calls;
        _calls = [.. _callers.Select(caller => samples.Select(caller.Bind).ToArray())];
        Array.ForEach(earlier, calls => Array.ForEach(calls, call => call.Dispose()));
        return [];
    }

    private Reply Drive(JsonElement request)
    {
        _stopclock.SettleOnce(Calls[0]);
        return new Driver(request).Run(Calls);
    }

    private Reply Release(JsonElement request)
    {
        _files.Release(request.Text("file"));
        return [];
    }

    private HostTensor[] Inputs(IEnumerable<JsonElement> places, Buffers buffers)
    {
        var byName = places.ToDictionary(place => place.Text("name"));
        return [.. _inputs.Select(input => byName.TryGetValue(input.Name, out var place)
            ? _files.Read(place, buffers)
            : throw new WorkerException($"the request lacks input \"{input.Name}\""))];
    }
}
