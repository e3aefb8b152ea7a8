// A Kafka Streams app that decides payments and joins their labels.
//
//   Peer BROKER EVENTS LABELS OUTPUT RECORDS STORE [PROPERTY=VALUE...]
//
// It has the easier job: both topics are keyed by id, so nothing is repartitioned, and it keeps no
// windows, expires nothing and learns nothing. STORE is "rocksdb" or "memory".
//
// With RECORDS above 0 it reads that many twice, the first time to warm up, and prints the wall and
// CPU seconds of the second, from its first record on, and the labels matched. With 0 it runs on.

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

public class Peer {
    static final JsonFactory JSON = new JsonFactory();
    static final byte[] FLAG = ",\"decision\":\"flag\"}".getBytes();
    static final byte[] PASS = ",\"decision\":\"pass\"}".getBytes();
    static final LongAdder seen = new LongAdder();
    static final LongAdder matched = new LongAdder();

    static class Step implements Processor<byte[], byte[], byte[], byte[]> {
        ProcessorContext<byte[], byte[]> context;
        KeyValueStore<byte[], byte[]> pending;
        double score, amount;

        @Override
        public void init(ProcessorContext<byte[], byte[]> context) {
            this.context = context;
            pending = context.getStateStore("pending");
        }

        void parse(byte[] value) {
            score = Double.NaN;
            try (JsonParser parser = JSON.createParser(value)) {
                parser.nextToken();
                for (String name; (name = parser.nextFieldName()) != null; ) {
                    parser.nextToken();
                    if (name.equals("score")) score = parser.getDoubleValue();
                    if (name.equals("amount")) amount = parser.getDoubleValue();
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void process(Record<byte[], byte[]> record) {
            byte[] value = record.value();
            parse(value);
            if (Double.isNaN(score)) {
                if (pending.get(record.key()) != null) matched.increment();
            } else {
                byte[] end = amount > 5 && score >= 5 / amount ? FLAG : PASS;
                byte[] decided = Arrays.copyOf(value, value.length - 1 + end.length);
                System.arraycopy(end, 0, decided, value.length - 1, end.length);
                pending.put(record.key(), ByteBuffer.allocate(16).putDouble(score).putDouble(amount).array());
                context.forward(record.withValue(decided));
            }
            seen.increment();
        }
    }

    static KafkaStreams start(String[] args, String output) {
        var store = args[5].equals("memory")
                ? Stores.inMemoryKeyValueStore("pending")
                : Stores.persistentKeyValueStore("pending");
        Topology topology = new Topology()
                .addSource("in", args[1], args[2])
                .addProcessor("step", Step::new, "in")
                .addStateStore(Stores.keyValueStoreBuilder(store, Serdes.ByteArray(), Serdes.ByteArray()), "step")
                .addSink("out", output, "step");
        Properties properties = new Properties();
        properties.put("application.id", "peer-" + output);
        properties.put("bootstrap.servers", args[0]);
        properties.put("default.key.serde", Serdes.ByteArraySerde.class);
        properties.put("default.value.serde", Serdes.ByteArraySerde.class);
        properties.put("processing.guarantee", "exactly_once_v2");
        properties.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
        properties.put("batch.size", 262144);
        for (String pair : Arrays.copyOfRange(args, 6, args.length))
            properties.put(pair.split("=")[0], pair.split("=")[1]);
        KafkaStreams streams = new KafkaStreams(topology, properties);
        streams.start();
        return streams;
    }

    static double cpu() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos() / 1e9;
    }

    static String timed(String[] args, String output, long records) throws InterruptedException {
        seen.reset();
        matched.reset();
        try (KafkaStreams streams = start(args, output)) {
            while (seen.sum() == 0) Thread.sleep(5);
            long began = System.nanoTime();
            double before = cpu();
            while (seen.sum() < records) Thread.sleep(5);
            return (System.nanoTime() - began) / 1e9 + " " + (cpu() - before) + " " + matched.sum();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        long records = Long.parseLong(args[4]);
        if (records == 0) {
            start(args, args[3]);
            return;
        }
        timed(args, args[3] + "-warm", records);
        System.out.println(timed(args, args[3], records));
    }
}
