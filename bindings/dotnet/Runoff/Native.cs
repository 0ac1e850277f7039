// runoff.h, and the handles that own what it returns.
using System.Runtime.InteropServices;

namespace Runoff;

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct NativeTensor
{
    public IntPtr Name;
    public ElementType Type;
    public int Rank;
    public long* Shape;
    public void* Data;
    public nuint Bytes;

    public readonly Value Describe() =>
        new(Native.Text(Name), Type, Rank < 0 ? null : new ReadOnlySpan<long>(Shape, Rank).ToArray());
}

[StructLayout(LayoutKind.Sequential)]
internal unsafe struct NativeOptions
{
    public nuint Size;
    public byte* Runtime;
    public byte* Processing;
    public ulong Flags;
}

internal sealed class SessionHandle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
{
    public override bool IsInvalid => handle == IntPtr.Zero;

    protected override bool ReleaseHandle()
    {
        Native.runoff_close(handle);
        return true;
    }
}

internal sealed class OutputsHandle() : SafeHandle(IntPtr.Zero, ownsHandle: true)
{
    public override bool IsInvalid => handle == IntPtr.Zero;

    protected override bool ReleaseHandle()
    {
        Native.runoff_outputs_free(handle);
        return true;
    }
}

internal static unsafe class Native
{
    public const uint Strict = 1;
    public const uint Trust = 2;
    private const string Library = "runoff";

    public static string Text(IntPtr utf8) => Marshal.PtrToStringUTF8(utf8) ?? "";

    public static byte[] Terminated(string text) => text.Contains('\0')
        ? throw new RunoffException(Status.BadInput, "a name or an option holds a null character")
        : System.Text.Encoding.UTF8.GetBytes(text + '\0');

    // On the thread that made the call, which has the message.
    public static void Check(Status status)
    {
        if (status != Status.Ok)
        {
            throw new RunoffException(status, Text(runoff_last_error()));
        }
    }

    [DllImport(Library)] public static extern IntPtr runoff_last_error();
    [DllImport(Library)] public static extern Status runoff_open(byte[] path, NativeOptions* options, out SessionHandle session);
    [DllImport(Library)] public static extern void runoff_close(IntPtr session);
    [DllImport(Library)] public static extern IntPtr runoff_runtime(SessionHandle session);
    [DllImport(Library)] public static extern IntPtr runoff_runtime_version(SessionHandle session);
    [DllImport(Library)] public static extern IntPtr runoff_warning(SessionHandle session, nuint index);
    [DllImport(Library)] public static extern NativeTensor* runoff_input(SessionHandle session, nuint index);
    [DllImport(Library)] public static extern NativeTensor* runoff_output(SessionHandle session, nuint index);
    [DllImport(Library)] public static extern Status runoff_run(SessionHandle session, NativeTensor* inputs, nuint count, out OutputsHandle outputs);
    [DllImport(Library)] public static extern Status runoff_predict(SessionHandle session, NativeTensor* item, out OutputsHandle outputs);
    [DllImport(Library)] public static extern Status runoff_predict_row(SessionHandle session, IntPtr[] pairs, nuint count, out OutputsHandle outputs);
    [DllImport(Library)] public static extern NativeTensor* runoff_outputs_at(OutputsHandle outputs, nuint index);
    [DllImport(Library)] public static extern IntPtr runoff_outputs_prediction(OutputsHandle outputs);
    [DllImport(Library)] public static extern void runoff_outputs_free(IntPtr outputs);
}
