// A sample: serves concurrent requests on this machine from one session.
// POST {"shape": [1, 1, 8, 8], "values": [...]}, and get the first output in the same form.
using System.Net;
using System.Text.Json;
using Runoff;

if (args.Length != 2 || !ushort.TryParse(args[1], out var port))
{
    Console.Error.WriteLine("usage: Server MODEL_OR_RESULT PORT");
    return 2;
}
const long MostRequestBytes = 64 << 20;
var json = new JsonSerializerOptions(JsonSerializerDefaults.Web);
using var session = new Session(args[0]);
using var listener = new HttpListener();
listener.Prefixes.Add($"http://127.0.0.1:{port}/");
listener.Start();
Console.WriteLine($"Serving on {session.Runtime} at port {port}");
while (true)
{
    var context = await listener.GetContextAsync();
    _ = Task.Run(() => Answer(context));
}

Floats Infer(Floats input)
{
    using var outputs = session.Run<float>(input.Values, input.Shape);
    return new Floats(outputs.Describe().Shape!, outputs.Values<float>().ToArray());
}

async Task Answer(HttpListenerContext context)
{
    using var response = context.Response;
    response.ContentType = "application/json";
    byte[] body;
    try
    {
        if (context.Request.ContentLength64 is <= 0 or > MostRequestBytes)
        {
            throw new JsonException("the body needs a Content-Length of at most 64 MiB");
        }
        var input = await JsonSerializer.DeserializeAsync<Floats>(context.Request.InputStream, json);
        body = JsonSerializer.SerializeToUtf8Bytes(Infer(input ?? new Floats([], [])), json);
    }
    catch (Exception error)
    {
        response.StatusCode = error is JsonException or RunoffException { Status: Status.BadInput } ? 400 : 500;
        body = JsonSerializer.SerializeToUtf8Bytes(new { Error = error.Message }, json);
    }
    response.ContentLength64 = body.Length;
    await response.OutputStream.WriteAsync(body);
}

internal sealed record Floats(long[] Shape, float[] Values);
