// `mlnet`: ApplyOnnxModel, behind one PredictionEngine for each thread.
using System.Reflection;
using System.Reflection.Emit;
using Microsoft.ML;
using Microsoft.ML.Data;
using Microsoft.ML.Transforms.Onnx;

namespace Runoff.Worker;

static class Adapter
{
    public const string Name = "mlnet";
    public static readonly string[] OptionalOperations = ["placement"];

    public static string Start(string[] arguments) =>
        typeof(OnnxTransformer).Assembly.GetCustomAttribute<AssemblyInformationalVersionAttribute>()?.InformationalVersion.Split('+')[0] ?? "";

    public static IModel Load(LoadRequest request)
    {
        if (!request.FixedShapes)
        {
            throw new UnavailableException("ML.NET fixes its shapes when it loads a model; give inputs of one shape, with named dimensions");
        }
        if (request.Inputs.Concat(request.Outputs).FirstOrDefault(value => value.Dtype.EndsWith("float16")) is { } half)
        {
            throw new UnavailableException($"ML.NET has no column type for \"{half.Name}\", which is {half.Dtype}; use onnxruntime-csharp");
        }
        if (request.Outputs.FirstOrDefault(output => output.Shape is null or []) is { } shapeless)
        {
            throw new UnavailableException($"ML.NET cannot return \"{shapeless.Name}\", which is a scalar or has no declared rank; use onnxruntime-csharp");
        }
        var model = typeof(MlNetModel<,>).MakeGenericType(RowType("In", request.Inputs), RowType("Out", request.Outputs));
        return (IModel)Activator.CreateInstance(model, request)!;
    }

    // The class that a user would write for this model: an array for each column.
    private static Type RowType(string name, Signature[] columns)
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new(name), AssemblyBuilderAccess.Run)
            .DefineDynamicModule(name).DefineType(name, TypeAttributes.Public);
        for (var index = 0; index < columns.Length; ++index)
        {
            type.DefineField($"Field{index}", HostTensor.ElementOf(columns[index].Dtype).MakeArrayType(), FieldAttributes.Public);
        }
        return type.CreateType();
    }
}

sealed class MlNetModel<TIn, TOut> : IModel where TIn : class, new() where TOut : class, new()
{
    private const string DroppedSuffix = ".output";
    private readonly LoadRequest _request;
    private readonly OnnxSetup _setup;
    private readonly MLContext _context = new();
    private readonly SchemaDefinition _inputSchema = SchemaDefinition.Create(typeof(TIn));
    private readonly SchemaDefinition _outputSchema = SchemaDefinition.Create(typeof(TOut));
    private readonly ITransformer _transformer;

    public MlNetModel(LoadRequest request)
    {
        (_request, _setup) = (request, new(request));
        foreach (var (input, column) in request.Inputs.Zip(Columns(_inputSchema)))
        {
            column.ColumnName = input.Name;
            column.ColumnType = new VectorDataViewType(((VectorDataViewType)column.ColumnType).ItemType, input.Shape is [] ? [1] : Sizes(input));
        }
        foreach (var (output, column) in request.Outputs.Zip(Columns(_outputSchema)))
        {
            column.ColumnName = output.Name.EndsWith(DroppedSuffix) ? output.Name.Replace(DroppedSuffix, "") : output.Name;
        }
        // Its own GPU option cannot turn TF32 off.
        _context.SetOnnxSessionOption(new() { CreateSessionOptions = _setup.NewOptions });
        var estimator = _context.Transforms.ApplyOnnxModel(new OnnxOptions
        {
            ModelFile = request.Model,
            InputColumns = [.. request.Inputs.Select(input => input.Name)],
            OutputColumns = [.. request.Outputs.Select(output => output.Name)],
            // Without it, a dynamic batch becomes 1.
            ShapeDictionary = request.Inputs.Where(input => input.Shape is not []).ToDictionary(input => input.Name, Sizes),
        });
        _transformer = estimator.Fit(_context.Data.LoadFromEnumerable(Array.Empty<TIn>(), _inputSchema));
    }

    public Reply InEffect => _setup.InEffect();

    public ICaller NewCaller() => new Caller(
        _context.Model.CreatePredictionEngine<TIn, TOut>(_transformer, false, _inputSchema, _outputSchema), _request.Outputs);

    public Dictionary<string, Dictionary<string, int>> Placement(HostTensor[] inputs, string folder) => _setup.Placement(inputs, folder);

    private static int[] Sizes(Signature input) => [.. input.Shape!.Select(size => checked((int)size))];

    // Reflection promises no order.
    private static IEnumerable<SchemaDefinition.Column> Columns(SchemaDefinition schema) =>
        schema.Select((_, index) => schema.Single(column => column.MemberName == $"Field{index}"));

    // An output is a flat array, so at most one of its sizes can be worked out.
    private static long[] ShapeOf(Signature output, long count)
    {
        if (output.Shape is not { } sizes || sizes.Count(size => size < 0) > 1)
        {
            throw new WorkerException($"ML.NET loses the shape of \"{output.Name}\"; export the model with fixed or named sizes");
        }
        var known = sizes.Where(size => size > 0).Aggregate(1L, (product, size) => product * size);
        long[] shape = [.. sizes.Select(size => size < 0 ? count / known : size)];
        return shape.Aggregate(1L, (product, size) => product * size) == count
            ? shape
            : throw new WorkerException($"ML.NET gave {count} values for \"{output.Name}\", which does not fit its declared shape");
    }

    private sealed class Caller(PredictionEngine<TIn, TOut> engine, Signature[] outputs) : ICaller
    {
        private TOut _prediction = new();

        public ICall Bind(HostTensor[] inputs)
        {
            var row = new TIn();
            for (var index = 0; index < inputs.Length; ++index)
            {
                typeof(TIn).GetField($"Field{index}")!.SetValue(row, inputs[index].Values);
            }
            return new Call(this, row);
        }

        // It reads every output column, and so runs the model.
        private void Run(TIn row) => engine.Predict(row, ref _prediction);

        private HostTensor[] Outputs() => [.. outputs.Select((output, index) =>
        {
            var values = (Array?)typeof(TOut).GetField($"Field{index}")!.GetValue(_prediction)
                ?? Array.CreateInstance(HostTensor.ElementOf(output.Dtype), 0);
            return new HostTensor(output.Name, output.Dtype, ShapeOf(output, values.Length), values);
        })];

        private sealed class Call(Caller caller, TIn row) : ICall
        {
            public void Run() => caller.Run(row);

            public HostTensor[] Outputs(Buffers buffers) => caller.Outputs();

            public void Dispose() { }
        }
    }
}
