// The .NET worker's end of the pipes. docs/protocol.md describes the messages.
using System.Text.Json;
using Microsoft.Win32.SafeHandles;
using Runoff.Worker;

static FileStream? Inherited(string variable, FileAccess access) =>
    long.TryParse(Environment.GetEnvironmentVariable(variable + (OperatingSystem.IsWindows() ? "_HANDLE" : "_FD")), out var handle)
        ? new FileStream(new SafeFileHandle((IntPtr)handle, ownsHandle: true), access, bufferSize: 0)
        : null;

if (Inherited("RUNOFF_REQUEST", FileAccess.Read) is not { } requests ||
    Inherited("RUNOFF_REPLY", FileAccess.Write) is not { } replies)
{
    Console.Error.WriteLine("a worker is started by runoff itself; try `runoff bench MODEL`");
    return 2;
}

void Send(string key, object? value, Func<Reply> work)
{
    Reply reply;
    try
    {
        reply = work();
    }
    catch (Exception error)
    {
        var cause = error.GetBaseException();
        var missing = cause is UnavailableException or DllNotFoundException;
        reply = new() { ["error"] = new Reply { ["kind"] = missing ? "unavailable" : "failed", ["message"] = cause.Message } };
    }
    reply[key] = value;
    replies.Write([.. JsonSerializer.SerializeToUtf8Bytes(reply), (byte)'\n']);
}

var server = new Server();
Send("protocol", 1, () => Server.Greeting(Adapter.Start(args)));
using var lines = new StreamReader(requests);
while (lines.ReadLine() is { } line)
{
    using var message = JsonDocument.Parse(line);
    var request = message.RootElement;
    Send("id", request.GetProperty("id"), () => server.Answer(request));
}
return 0;
