package invaria;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** Writes values in the format of Python's marshal, without running any of the program's code. */
final class Encoder {
    /** The depth of an element: its fields are read, but nothing that they refer to. */
    private static final int ELEMENT = -2;

    /** The collections that hold their elements themselves. A view or a wrapper would call the program. */
    private static final Set<String> PLAIN = Set.of(
            "ArrayList", "LinkedList", "ArrayDeque", "Vector", "Stack", "PriorityQueue", "Arrays$ArrayList",
            "HashSet", "LinkedHashSet", "TreeSet", "RegularEnumSet", "HashMap", "LinkedHashMap", "TreeMap",
            "IdentityHashMap", "EnumMap", "Collections$EmptyList", "Collections$EmptySet", "Collections$EmptyMap",
            "Collections$SingletonList", "Collections$SingletonSet", "ImmutableCollections$List12",
            "ImmutableCollections$ListN", "ImmutableCollections$Set12", "ImmutableCollections$SetN",
            "ImmutableCollections$Map1", "ImmutableCollections$MapN", "concurrent.ConcurrentHashMap",
            "concurrent.ConcurrentLinkedQueue", "concurrent.ConcurrentLinkedDeque", "concurrent.CopyOnWriteArrayList",
            "concurrent.ArrayBlockingQueue", "concurrent.LinkedBlockingQueue");

    /** How the objects of a class are written. `link` is the field that leads to the next node, or -1. */
    private record Shape(String form, int number, Field[] fields, int link) {}

    private static final ClassValue<Shape> SHAPES = new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
            try {
                return describe(type);
            } catch (IOException gone) {
                throw new UncheckedIOException(gone);
            }
        }
    };

    // A ByteBuffer would load classes when the stack overflows in it, of which the JVM complains.
    private byte[] buffer = new byte[256];
    private int size;

    private static String formOf(Class<?> type) {
        String name = type.getName();
        if (type == String.class || type == StringBuilder.class || type == char[].class || type == byte[].class) {
            return "text";
        } else if (name.startsWith("java.util.") && PLAIN.contains(name.substring("java.util.".length()))) {
            return Map.class.isAssignableFrom(type) ? "map" : Set.class.isAssignableFrom(type) ? "set" : "list";
        }
        return type.isArray() ? "list" : Enum.class.isAssignableFrom(type) ? "enum" : "record";
    }

    private static Shape describe(Class<?> type) throws IOException {
        String form = formOf(type);
        Map<String, Field> fields = new LinkedHashMap<>();
        for (Class<?> owner = type; form.equals("record") && owner != null; owner = owner.getSuperclass()) {
            try {
                for (Field field : Recorder.WATCHED.contains(owner.getName()) ? owner.getDeclaredFields() : new Field[0]) {
                    if (!Modifier.isStatic(field.getModifiers()) && !field.isSynthetic()) {
                        fields.putIfAbsent(field.getName(), field);
                    }
                }
            } catch (LinkageError absent) {
                // The type of some field is not on the class path.
            }
        }
        List<String> types = new ArrayList<>();
        for (Field field : fields.values()) {
            types.add(field.getType().getTypeName());
        }
        byte[] answer = Recorder.ask("shape", form, type.getTypeName(), fields.keySet().toArray(), types.toArray());
        String[] lines = new String(answer, StandardCharsets.UTF_8).split("\n");
        Field[] kept = new Field[lines.length - 1];
        int link = -1;
        for (int i = 0; i < kept.length; i++) {
            kept[i] = Recorder.open(fields.get(lines[i + 1]));
            if (kept[i].getType() == type && (link < 0 || kept[i].getName().equals("next"))) {
                link = i;
            }
        }
        return new Shape(form, Integer.parseInt(lines[0]), kept, link);
    }

    void flush(OutputStream out) throws IOException {
        out.write(buffer, 0, size);
    }

    /** Writes a part of a question. */
    void plain(Object part) {
        if (part instanceof Object[] parts) {
            tuple(parts.length);
            for (Object inner : parts) {
                plain(inner);
            }
        } else if (part instanceof byte[] bytes) {
            bytes('s', bytes);
        } else if (part instanceof Integer number) {
            integer(number);
        } else {
            text((String) part);
        }
    }

    /** Writes a sample, and gives its size. */
    int sample(int function, int place, long call, Object[][] groups) throws ReflectiveOperationException {
        int count = 3;
        for (Object[] group : groups) {
            count += group == null ? 0 : group.length;
        }
        // The locals of a loop are many, so they are read one reference less deeply.
        int depth = place < 0 && Recorder.depth > 1 ? Recorder.depth - 1 : Recorder.depth;
        size = 0;
        tuple(count).integer(function).integer(place).integer(call);
        for (Object[] group : groups) {
            for (int i = 0; group != null && i < group.length; i++) {
                value(group[i], depth);
            }
        }
        return size;
    }

    private void reserve(int count) {
        if (size + count > buffer.length) {
            buffer = Arrays.copyOf(buffer, 2 * size + count);
        }
    }

    /** Writes the low `count` bytes of `number`, least first. */
    private Encoder put(long number, int count) {
        reserve(count);
        for (int i = 0; i < count; i++) {
            buffer[size++] = (byte) (number >> 8 * i);
        }
        return this;
    }

    private Encoder tag(char tag) {
        return put(tag, 1);
    }

    private Encoder tuple(int count) {
        return tag('(').put(count, 4);
    }

    private Encoder integer(long number) {
        return number == (int) number ? tag('i').put(number, 4) : tag('I').put(number, 8);
    }

    private void bytes(char tag, byte[] bytes) {
        tag(tag).put(bytes.length, 4).reserve(bytes.length);
        System.arraycopy(bytes, 0, buffer, size, bytes.length);
        size += bytes.length;
    }

    private void text(String text) {
        bytes('u', text.getBytes(StandardCharsets.UTF_8));
    }

    private void value(Object value, int depth) throws ReflectiveOperationException {
        Class<?> type = value == null ? null : value.getClass();
        if (value == null) {
            tag('N');
        } else if (type == Integer.class || type == Long.class || type == Short.class || type == Byte.class
                || type == AtomicInteger.class || type == AtomicLong.class) {
            integer(((Number) value).longValue());
        } else if (type == Double.class || type == Float.class || type == BigDecimal.class) {
            tag('g').put(Double.doubleToRawLongBits(((Number) value).doubleValue()), 8);
        } else if (type == Boolean.class || type == AtomicBoolean.class) {
            tag((value instanceof AtomicBoolean flag ? flag.get() : (Boolean) value) ? 'T' : 'F');
        } else if (type == Character.class) {
            text(value.toString());
        } else if (type == BigInteger.class) {
            big((BigInteger) value);
        } else {
            reference(value, SHAPES.get(type), depth);
        }
    }

    /** Writes the digits to base 2^15, after their count, which has the sign. */
    private void big(BigInteger number) {
        BigInteger magnitude = number.abs();
        int digits = (magnitude.bitLength() + 14) / 15;
        if (digits > Recorder.maxText) {
            tag('.');
            return;
        }
        tag('l').put(digits * number.signum(), 4);
        for (int i = 0; i < digits; i++) {
            put(magnitude.shiftRight(15 * i).intValue() & 0x7fff, 2);
        }
    }

    private Encoder head(Object value, Shape shape, int rest) {
        return tuple(2 + rest).integer(shape.number).integer(System.identityHashCode(value));
    }

    private void reference(Object value, Shape shape, int depth) throws ReflectiveOperationException {
        switch (shape.form) {
            case "text" -> string(value, shape);
            case "enum" -> tuple(2).integer(shape.number).text(((Enum<?>) value).name());
            case "record" -> object(value, shape, depth);
            default -> collection(value, shape, depth);
        }
    }

    private void string(Object value, Shape shape) {
        int length = value instanceof CharSequence text ? text.length() : Array.getLength(value);
        if (length > Recorder.maxText) {
            tuple(3).integer(shape.number).integer(0).integer(length);
        } else if (value instanceof byte[] bytes) {
            bytes('s', bytes);
        } else {
            text(value instanceof char[] letters ? new String(letters) : value.toString());
        }
    }

    private void object(Object value, Shape shape, int depth) throws ReflectiveOperationException {
        if (depth == 0 || depth == -1) {
            head(value, shape, 0);
            return;
        }
        boolean isChain = depth > 0 && shape.link >= 0;
        head(value, shape, shape.fields.length + (isChain ? 2 : 0));
        for (Field field : shape.fields) {
            // One character is a number, but those of many elements would spell a text.
            boolean isCode = field.getType() == char.class && depth > 0;
            value(isCode ? (Object) field.getInt(value) : field.get(value), Math.max(depth - 1, -1));
        }
        if (isChain) {
            List<Object> nodes = new ArrayList<>();
            Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
            for (Object node = value; node != null && nodes.size() <= Recorder.maxElements && seen.add(node); ) {
                nodes.add(node);
                node = shape.fields[shape.link].get(node);
            }
            integer(shape.link);
            if (nodes.size() > Recorder.maxElements) {
                tag('.');
            } else {
                elements(nodes.toArray(), ELEMENT);
            }
        }
    }

    private void collection(Object value, Shape shape, int depth) throws ReflectiveOperationException {
        // A part of a TreeSet is a TreeSet too, but walks by the program's comparator.
        if (depth < 0 || value instanceof TreeSet
                && !(Recorder.open(TreeSet.class.getDeclaredField("m")).get(value) instanceof TreeMap)) {
            head(value, shape, 0);
            return;
        }
        int count = value instanceof Map<?, ?> map ? map.size()
                : value instanceof Collection<?> items ? items.size() : Array.getLength(value);
        int inner = depth > 0 ? ELEMENT : -1;
        if (count > Recorder.maxElements) {
            head(value, shape, 1).integer(count);
        } else if (value instanceof Map<?, ?> map) {
            head(value, shape, 3).integer(count);
            elements(map.keySet().toArray(), -1);
            elements(map.values().toArray(), inner);
        } else {
            head(value, shape, 2).integer(count).elements(value instanceof Collection<?> items ? items.toArray() : value, inner);
        }
    }

    private void elements(Object array, int depth) throws ReflectiveOperationException {
        int count = Array.getLength(array);
        tuple(count);
        for (int i = 0; i < count; i++) {
            if (array instanceof int[] numbers) {
                integer(numbers[i]);
            } else {
                value(array instanceof Object[] objects ? objects[i] : Array.get(array, i), depth);
            }
        }
    }
}
