// What an adapter is given, and what it provides. Each defines a static class Adapter, with
// `string Start(string[])`, which returns its version, and `IModel Load(LoadRequest)`.
using System.Text.Json;

namespace Runoff.Worker;

sealed class Reply : Dictionary<string, object?>;

sealed class UnavailableException(string message) : Exception(message);

sealed class WorkerException(string message) : Exception(message);

// An unknown size is -1.
sealed record Signature(string Name, string Dtype, long[]? Shape, string[] DimensionNames)
{
    public static Signature Of(JsonElement value) => new(
        value.Text("name"),
        value.Text("dtype"),
        value.TryGetProperty("shape", out _) ? value.Numbers("shape") : null,
        [.. value.Items("dimension_names").Select(name => name.ToString())]);
}

sealed record LoadRequest(
    string Model, string Device, string Precision, int Threads, bool Optimize, bool FixedShapes,
    Dictionary<string, string> Options, Signature[] Inputs, Signature[] Outputs)
{
    public static LoadRequest Of(JsonElement request)
    {
        var declared = request.Items("output_types").Select(Signature.Of).ToDictionary(value => value.Name);
        return new(
            request.Text("model"), request.Text("device"), request.Text("precision"),
            (int)request.Number("threads"), request.Flag("optimize"), request.Flag("fixed_shapes"),
            request.GetProperty("options").EnumerateObject().ToDictionary(x => x.Name, x => x.Value.ToString()),
            [.. request.Items("inputs").Select(Signature.Of)],
            [.. request.Items("outputs").Select(name => name.ToString())
                .Select(name => declared.GetValueOrDefault(name) ?? new Signature(name, "", null, []))]);
    }
}

interface IModel
{
    // The reply to `load`.
    Reply InEffect { get; }

    // For one thread.
    ICaller NewCaller();

    // By device, the number of nodes of each type.
    Dictionary<string, Dictionary<string, int>> Placement(HostTensor[] inputs, string folder) =>
        throw new WorkerException("this worker has no operation \"placement\"");
}

interface ICaller
{
    // The inputs are in the order of LoadRequest.Inputs.
    ICall Bind(HostTensor[] inputs);
}

interface ICall : IDisposable
{
    // Returns when the outputs can be read.
    void Run();

    // Valid until the caller runs again. `buffers` has room for those that must be copied.
    HostTensor[] Outputs(Buffers buffers);
}

static class Fields
{
    public static string Text(this JsonElement owner, string key) => owner.GetProperty(key).ToString();

    public static long Number(this JsonElement owner, string key, long otherwise = 0) =>
        owner.TryGetProperty(key, out var value) ? value.GetInt64() : otherwise;

    public static bool Flag(this JsonElement owner, string key) =>
        owner.TryGetProperty(key, out var value) && value.GetBoolean();

    public static IEnumerable<JsonElement> Items(this JsonElement owner, string key) =>
        owner.TryGetProperty(key, out var value) ? value.EnumerateArray() : [];

    public static long[] Numbers(this JsonElement owner, string key) =>
        [.. owner.Items(key).Select(item => item.GetInt64())];
}
