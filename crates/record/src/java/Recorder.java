package invaria;

import java.io.DataInputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** Has invaria rewrite each class as it loads, and takes the calls that it puts in. */
public final class Recorder implements ClassFileTransformer {
    private static final int ENTRY = 0;
    private static final int THROW = 1;

    static int depth;
    static int maxElements;
    static int maxText;
    /** The classes whose objects are looked into. */
    static final Set<String> WATCHED = ConcurrentHashMap.newKeySet();

    private static long sample;
    private static long budget;
    /** What all the samples have cost. */
    private static long spent;
    /** What to add to the environment of a child process, unless the probe sees to that. */
    private static String option;
    private static Instrumentation instrumentation;
    private static SocketChannel channel;
    private static FileOutputStream out;
    private static DataInputStream in;
    private static final Object LOCK = new Object();
    private static final AtomicLong CALLS = new AtomicLong();
    private static final Map<Long, Place> PLACES = new ConcurrentHashMap<>();
    private static final ThreadLocal<Strand> STRANDS = ThreadLocal.withInitial(Strand::new);

    /** An open call. One that is passed over has the number 0. */
    private record Call(Place place, long number, Object[] arguments, Call caller) {}

    private static final class Strand {
        final Encoder encoder = new Encoder();
        Call call;
        boolean isBusy;
    }

    private Recorder() {}

    public static void premain(String agentOption, Instrumentation given) throws Exception {
        String address = System.getenv("INVARIA_CHANNEL");
        if (address == null || instrumentation != null) {
            return;
        }
        String[] limits = System.getenv("INVARIA_LIMITS").split(" ");
        depth = Integer.parseInt(limits[0]);
        maxElements = Integer.parseInt(limits[1]);
        maxText = Integer.parseInt(limits[2]);
        sample = Long.parseLong(limits[3]);
        budget = Long.parseLong(limits[4]);
        option = System.getenv("INVARIA_JAVA_OPTION");
        instrumentation = given;
        try {
            channel = SocketChannel.open(UnixDomainSocketAddress.of(address));
        } catch (IOException gone) {
            return;
        }
        // An interrupt of any thread would close the channel. It does not touch these streams.
        FileDescriptor socket = (FileDescriptor) open(channel.getClass().getDeclaredField("fd")).get(channel);
        out = new FileOutputStream(socket);
        in = new DataInputStream(new FileInputStream(socket));
        tell("launch", System.getProperty("sun.java.command", ""));
        // A class whose first use comes when the stack is full would be broken for good.
        enter(new Object[] {"", 0.5, new ArrayList<>(List.of(0)), new HashMap<>()}, null, -1);
        exit(null, null, -1, ENTRY);
        // A transformer that can retransform runs last, so a coverage agent sees the original class.
        given.addTransformer(new Recorder(), true);
        if (option != null) {
            given.retransformClasses(ProcessBuilder.class);
        }
    }

    /** Opens `field` to the recorder, and not to the program. */
    static Field open(Field field) {
        if (!field.trySetAccessible()) {
            Class<?> owner = field.getDeclaringClass();
            Map<String, Set<Module>> opens = Map.of(owner.getPackageName(), Set.of(Recorder.class.getModule()));
            instrumentation.redefineModule(owner.getModule(), Set.of(), Map.of(), opens, Set.of(), Map.of());
            field.setAccessible(true);
        }
        return field;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        String location = source == null || source.getLocation() == null ? "" : source.getLocation().toString();
        boolean isPlatform = loader == null || location.startsWith("jrt:");
        if (name == null || isPlatform && old != ProcessBuilder.class) {
            return null;
        }
        try {
            if (!isPlatform && !sees(loader, location)) {
                return null;
            }
            byte[] rewritten = ask("class", name, location, bytes);
            if (rewritten.length == 0) {
                return null;
            }
            if (!isPlatform) {
                WATCHED.add(name.replace('/', '.'));
            }
            return rewritten;
        } catch (IOException gone) {
            return null;
        }
    }

    /** Whether classes of `loader` can call the recorder. */
    private static boolean sees(ClassLoader loader, String location) throws IOException {
        try {
            return !location.isEmpty() && Class.forName(Recorder.class.getName(), false, loader) == Recorder.class;
        } catch (ClassNotFoundException hidden) {
            tell("note", "classes of " + loader.getClass().getName() + " cannot reach the recorder, and are not watched");
            return false;
        }
    }

    private static void tell(Object... message) throws IOException {
        Encoder encoder = new Encoder();
        encoder.plain(message);
        synchronized (LOCK) {
            encoder.flush(out);
        }
    }

    static byte[] ask(Object... question) throws IOException {
        synchronized (LOCK) {
            tell(question);
            byte[] answer = new byte[Integer.reverseBytes(in.readInt())];
            in.readFully(answer);
            return answer;
        }
    }

    /** Passes the recorder on to the processes that the program starts. */
    public static void spawn(ProcessBuilder builder) {
        Map<String, String> environment = builder.environment();
        String options = environment.getOrDefault("JAVA_TOOL_OPTIONS", "");
        if (environment.containsKey("INVARIA_CHANNEL") && !options.contains(option)) {
            environment.put("JAVA_TOOL_OPTIONS", (options + " " + option).strip());
        }
    }

    public static void enter(Object[] arguments, Object[] shared, int function) {
        Strand strand = STRANDS.get();
        Place place = Place.of(function, ENTRY);
        long number = !strand.isBusy && place.isDue() ? CALLS.incrementAndGet() : 0;
        strand.call = new Call(place, number, arguments, strand.call);
        if (number != 0) {
            place.send(strand, ENTRY, number, arguments, shared);
        }
    }

    public static void exit(Object result, Object[] shared, int function, int code) {
        Strand strand = STRANDS.get();
        Call call = strand.call;
        // A constructor that fails before it has called its superclass's is never closed.
        while (call != null && call.place.function != function) {
            call = call.caller;
        }
        if (call != null) {
            strand.call = call.caller;
            if (call.number != 0) {
                Object last = code == THROW ? result.getClass().getName() : result;
                call.place.send(strand, code, call.number, call.arguments, shared, new Object[] {last});
            }
        }
    }

    public static void loop(Object[] locals, int function, int code) {
        Strand strand = STRANDS.get();
        Place place = Place.of(function, code);
        if (!strand.isBusy && place.isDue()) {
            place.send(strand, code, 0, locals);
        }
    }

    /**
     * A function or a loop, which is watched ever more seldom once it is hot. Threads may race on
     * its counts, which only shifts the choice of calls.
     */
    private static final class Place {
        int function;
        long visits;
        long due;
        long cost;
        long lastCost;

        static Place of(int function, int code) {
            Place place = PLACES.computeIfAbsent(function + ((long) -code << 24), key -> new Place());
            place.function = function;
            return place;
        }

        boolean isDue() {
            long visit = visits++;
            if (visit < due) {
                return false;
            }
            if (sample > 0 ? visit >= sample : cost >= budget && visit >= 100) {
                if (due == 0) {
                    try {
                        tell("sampled", function);
                    } catch (IOException gone) {
                        return false;
                    }
                }
                long gap = sample > 0 ? 2 * visit / sample : cost * (4 + lastCost / 32) / budget;
                due = visit + 1 + (visit * 2654435761L >>> 16) % Math.max(gap, 1);
            }
            return true;
        }

        /** Writes one sample at once, so that a crash loses none. */
        void send(Strand strand, int code, long call, Object[]... groups) {
            strand.isBusy = true;
            try {
                lastCost = 4L * Math.max(strand.encoder.sample(function, code, call, groups) - 96, 1);
                cost += lastCost * (1 + spent / budget);
                spent += lastCost;
                synchronized (LOCK) {
                    strand.encoder.flush(out);
                }
            } catch (Throwable lost) {
                // Another thread changed a collection, the stack is full, or invaria has gone.
            } finally {
                strand.isBusy = false;
            }
        }
    }
}
