# Watches calls through the debugger's hook, which `caller` and `wantarray` do not see.
package DB;

use v5.36;
no warnings;    ## no critic (ProhibitNoWarnings)
no overloading;
no strict 'refs';    ## no critic (ProhibitNoStrict)
use B      ();
use Config ();
use Socket ();

my ( $DEPTH, $MAX_ELEMENTS, $MAX_TEXT, $SAMPLE, $BUDGET ) = split q{ }, $ENV{INVARIA_LIMITS};
my $ADDRESS = $ENV{INVARIA_CHANNEL} // return 1;
my ( $ENTRY, $THROW, $FIRST_EXIT ) = ( 0, 1, 2 );

# The depth of an element: its fields are read, but nothing that they refer to.
my $ELEMENT = -2;

# A hash that is used as a dictionary has no end of shapes.
my $MAX_SHAPES = 64;
my $UNKNOWN    = q{.};
my $NO_SIGNAL  = eval { Socket::MSG_NOSIGNAL() } // 0;
my @LIBRARIES  = grep {length} @Config::Config{qw(privlib archlib vendorlib vendorarch sitelib sitearch scriptdir)};

my ( $socket, $process, $calls, $spent, %subs, %shapes, %shape_counts, %links, %is_long, %watched_packages );

# The wire format is that of Python's marshal.
sub _text ($text) { utf8::encode($text); return pack 'aV/a', 'u', $text }
sub _tuple (@parts) { return pack( 'aV', '(', scalar @parts ) . join q{}, @parts }
sub _integer ($number) { return pack 'aq<', 'I', $number }
sub _texts (@texts) { return _tuple( map { _text($_) } @texts ) }

# Each sample is written at once, so a crash loses none.
sub _send ($message) {
    if ( $process != $$ ) {
        $process = $$;
        undef $socket;
        socket $socket, Socket::AF_UNIX, Socket::SOCK_STREAM, 0;
        connect $socket, Socket::pack_sockaddr_un($ADDRESS);
        binmode $socket;
    }
    while ( length $message ) {
        my $sent = send $socket, $message, $NO_SIGNAL;
        return if !defined $sent && $! != 4;    # EINTR
        substr $message, 0, $sent, q{};
    }
    return;
}

sub _ask ( $kind, @question ) {
    _send( _tuple( _text($kind), @question ) );
    my $answer = q{};
    while ( length $answer < 4 || length $answer < 4 + unpack 'V', $answer ) {
        my $count = sysread $socket, $answer, 1 << 16, length $answer;
        return if !$count && ( defined $count || $! != 4 );
    }
    utf8::decode( $answer = substr $answer, 4 );
    return split /\n/x, $answer;
}

sub _shape ( $form, $type, @fields ) {
    return $shapes{ join "\0", $form, $type, @fields } //= do {
        $shape_counts{$type}++;
        my ( $number, @kept ) = _ask( 'shape', _text($form), _text($type), _texts(@fields), _tuple() );
        $links{$type} //= ( grep { $_ eq 'next' || $_ eq '_next' } @kept )[0];
        [ _integer($number), @kept ];
    };
}

# The form of a scalar on the wire. One with magic, such as a tied one, is left unread.
sub _read ( $scalar, $depth ) {
    my $inner = B::svref_2object($scalar);
    my $flags = ref $inner eq 'B::SPECIAL' ? 0 : $inner->FLAGS;    # undef, true and false themselves
    return $UNKNOWN if $flags & B::SVs_GMG;
    my $value = ${$scalar};
    return _read_reference( $value, $depth ) if $flags & B::SVf_ROK;
    return 'N'                               if !defined $value;
    return $value ? 'T' : 'F'                if builtin::is_bool($value);
    return pack 'aq<', 'I', $value if $flags & B::SVf_IOK && !( $flags & B::SVf_IVisUV );
    if ( $flags & ( B::SVf_NOK | B::SVf_IOK ) ) {
        return $value == int $value && abs $value < 2**53 ? _integer($value) : pack 'ad<', 'g', $value;
    }
    return _text($value) if length $value <= $MAX_TEXT;
    return _tuple( _shape( 'text', 'string' )->[0], _integer(0), _integer( length $value ) );
}

# Listing the keys would restart a loop over `each`.
sub _is_listable ($hash) { return !tied %{$hash} && B::svref_2object($hash)->RITER == -1 }

sub _read_reference ( $value, $depth ) {
    my ( $type, $base ) = ( ref $value, builtin::reftype($value) );
    my $id      = _integer( builtin::refaddr($value) );
    my $is_open = $type eq $base || ( $watched_packages{$type} //= _is_own( $INC{ "$type.pm" =~ s{::}{/}grx } ) );
    my $inner   = $depth ? $ELEMENT : -1;
    if ( $is_open && $base eq 'ARRAY' && $depth >= 0 && !tied @{$value} ) {
        my @form = ( _shape( 'list', $type )->[0], $id, _integer( scalar @{$value} ) );
        return _tuple(@form) if @{$value} > $MAX_ELEMENTS;
        return _tuple( @form, _tuple( map { exists $value->[$_] ? _read( \$value->[$_], $inner ) : 'N' } 0 .. $#{$value} ) );
    }
    if ( $is_open && $base eq 'HASH' && _is_listable($value) ) {
        if ( $type eq $base && $depth >= 0 ) {
            my @form = ( _shape( 'map', $type )->[0], $id, _integer( scalar %{$value} ) );
            return _tuple(@form) if %{$value} > $MAX_ELEMENTS;
            my @keys = keys %{$value};
            return _tuple( @form, _texts(@keys), _tuple( map { _read( \$value->{$_}, $inner ) } @keys ) );
        }
        if ( $type ne $base && ( $depth > 0 || $depth == $ELEMENT ) && $shape_counts{$type} < $MAX_SHAPES ) {
            return _read_object( $value, $type, $id, $depth );
        }
    }
    return _tuple( _shape( 'record', $type )->[0], $id );
}

sub _read_object ( $object, $type, $id, $depth ) {
    my ( $shape, @kept ) = @{ _shape( 'object', $type, sort keys %{$object} ) };
    my @form = ( $shape, $id, map { _read( \$object->{$_}, $depth > 0 ? $depth - 1 : -1 ) } @kept );
    return _tuple(@form) if $depth < 0;
    my $link = $links{$type} //= ( grep { !tied $object->{$_} && ref $object->{$_} eq $type } @kept )[0];
    for my $index ( grep { $kept[$_] eq $link } 0 .. $#kept ) {
        my ( %seen, @nodes );
        while ( ref $object eq $type && !$seen{ builtin::refaddr($object) }++ && !$is_long{$type} ) {
            push @nodes, _read_reference( $object, $ELEMENT );
            $is_long{$type} = @nodes > $MAX_ELEMENTS;
            last if builtin::reftype($object) ne 'HASH' || tied %{$object} || !exists $object->{$link};
            $object = $object->{$link};
        }
        push @form, _integer($index), $is_long{$type} ? $UNKNOWN : _tuple(@nodes);
    }
    return _tuple(@form);
}

sub _is_own ($file) {
    return !grep { index( $file, $_ ) >= 0 } @LIBRARIES, '/perl5/', '/perl-base/', '/share/perl/', '/etc/perl/';
}

# Whether the code under `op` can tell void from scalar context, or may give a list.
sub _minds_context ($op) {
    my $is_last = !( $op->flags & B::OPf_WANT );
    return 1 if $op->name =~ /^(?:wantarray|caller|goto)$/x;
    return 1 if $is_last && $op->name =~ /^(?:enter(?:sub|eval)|(?:pad|rv2)[ah]v|list|\w+(?:while|slice)|sort|keys|values)$/x;
    return 0 if !( $op->flags & B::OPf_KIDS );
    for ( my $kid = $op->first; ${$kid}; $kid = $kid->sibling ) {
        return 1 if _minds_context($kid);
    }
    return 0;
}

# What invaria wants of the sub that has this name or address, or 0. It finds the parameters in the source.
sub _describe ($target) {
    my $code = B::svref_2object( \&{$target} );
    return 0 if $code->XSUB || !${ $code->START } || $code->CvFLAGS & B::CVf_LVALUE;
    my $first = $code->START;
    $first = $first->next while ${$first} && !$first->isa('B::COP');
    return 0 if !${$first};
    my ( $file, $line ) = ( $first->file, $first->line );

    my $stash   = $code->GV->can('STASH') && $code->GV->STASH;
    my $package = $stash && $stash->can('NAME') && $stash->NAME or return 0;
    my $name    = ref $target ? "${package}::" . $code->GV->NAME : $target;

    # The places in its pad of the outer `my` variables that it uses.
    my $names = [ $code->PADLIST->ARRAYelt(0)->ARRAY ];
    my %outer = map { $names->[$_]->PV => $_ }
        grep { $names->[$_]->can('FLAGS') && $names->[$_]->FLAGS & B::PADNAMEt_OUTER && !( $names->[$_]->FLAGS & B::SVpad_OUR ) } 0 .. $#{$names};
    my ( $number, $has_result, @wanted )
        = _ask( 'sub', _text($name), _text($file), _integer($line), _is_own($file) ? 'T' : 'F', _texts( sort keys %outer ) );
    return 0 if !defined $number;

    $watched_packages{$package} = 1;
    my %sub = ( number => _integer($number), exit => _integer( $FIRST_EXIT + $line ), has_result => $has_result );
    $sub{is_plain} = $has_result && !_minds_context( $code->ROOT );
    for my $wanted (@wanted) {
        my ( $sigil, $rest ) = unpack 'aa*', $wanted;
        if    ( $sigil eq q{=} ) { push @{ $sub{arguments} }, $rest }
        elsif ( $sigil eq q{*} ) { $sub{rest} = $rest }
        else {
            my $global = "${package}::$rest";
            push @{ $sub{shared} },
                $outer{$wanted} // ( $sigil eq q{$} ? \${$global} : $sigil eq q{@} ? \@{$global} : \%{$global} );
        }
    }
    $sub{shared} &&= _shared( \%sub, $target ) if !ref $target;
    return \%sub;
}

# Closures of one sub share its code, and each has variables of its own.
sub _code_of ($closure) {
    my $code = B::svref_2object($closure);
    return $code->XSUB ? 0 : ${ $code->ROOT } . q{ } . $code->OUTSIDE_SEQ;
}

sub _shared ( $sub, $target ) {
    my $pad = B::svref_2object( \&{$target} )->PADLIST->ARRAYelt(1);
    return [ map { ref ? $_ : $pad->ARRAYelt($_)->object_2svref } @{ $sub->{shared} } ];
}

sub _is_due ($sub) {
    my $call = $sub->{calls}++;
    return 0 if $call < $sub->{due};
    return 1 if $SAMPLE ? $call < $SAMPLE : $sub->{cost} < $BUDGET || $call < 100;
    _send( _tuple( _text('sampled'), $sub->{number} ) ) if !$sub->{due};
    use integer;
    my $gap = $SAMPLE ? 2 * $call / $SAMPLE : $sub->{cost} * ( 4 + $sub->{last_cost} / 32 ) / $BUDGET;
    $sub->{due} = $call + 1 + ( $call * 2_654_435_761 >> 16 ) % $gap;
    return 1;
}

# A call is [sub, number, globals, arguments]. The arguments are copies, as the sub may shift or change them.
sub _sample ( $call, $place, @rest ) {
    my ( $sub, $number, $globals, @arguments ) = @{$call};
    my @values = map { $_ ? _read( $_, $DEPTH ) : $UNKNOWN } @arguments;
    for my $shared ( $globals ? @{$globals} : () ) {
        my $base = builtin::reftype($shared);
        push @values, $base eq 'ARRAY' || $base eq 'HASH' ? _read_reference( $shared, $DEPTH ) : _read( $shared, $DEPTH );
    }
    my $message = _tuple( $sub->{number}, $place, $number, @values, @rest );
    $spent += $sub->{last_cost} = length $message > 96 ? 4 * ( length($message) - 96 ) : 4;
    $sub->{cost} += $sub->{last_cost} * ( 1 + int $spent / $BUDGET );
    return _send($message);
}

sub _copy ($scalar) {
    my $inner = B::svref_2object($scalar);
    return ref $inner ne 'B::SPECIAL' && $inner->FLAGS & B::SVs_GMG ? undef : \( my $copy = ${$scalar} );
}

sub _enter ( $sub, $target, $given ) {
    my @arguments = map { exists $given->[$_] ? _copy( \$given->[$_] ) : undef } @{ $sub->{arguments} };
    if ( defined $sub->{rest} ) {
        my @copies = map { _copy( \$given->[$_] ) } $sub->{rest} .. $#{$given};
        push @arguments, ( grep { !$_ } @copies ) ? undef : \[ map { ${$_} } @copies ];
    }
    my $globals = $sub->{shared} && ref $target ? _shared( $sub, $target ) : $sub->{shared};
    my $call    = bless [ $sub, _integer( ++$calls ), $globals, @arguments ], 'DB::Call';
    _sample( $call, _integer($ENTRY) );
    return $call;
}

sub _leave ( $call, $results ) {
    my $result
        = !$results || !$call->[0]{has_result} ? $UNKNOWN
        : @{$results} == 1                     ? _read( \$results->[0], $DEPTH )
        :                                        _read_reference( $results, $DEPTH );
    _sample( $call, $call->[0]{exit}, $result );
    @{$call} = ();
    return;
}

# A call that is dropped unfinished, inside an `eval`, has ended by an exception.
sub DB::Call::DESTROY ($call) {
    return if !@{$call} || !$^S || !( ref $@ || length $@ );
    local $! = $!;
    return _sample( $call, _integer($THROW), _text( ref $@ || 'string' ) );
}

# While the recorder is busy, a signal handler that comes in between is not watched.
my %state;

sub sub {    ## no critic (ProhibitBuiltinHomonyms, RequireArgUnpacking)
    my ( $target, $call ) = $DB::sub;
    if ( ( ref $target || ( $subs{$target} // 1 ) ) && !$state{busy} ) {
        local $state{busy} = 1;
        my $error = 0 + $!;
        my $sub   = $subs{ ref $target ? _code_of($target) : $target } //= _describe($target);
        $call = _enter( $sub, $target, \@_ ) if $sub && _is_due($sub);
        $! = $error;    ## no critic (RequireLocalizedPunctuationVars)
    }
    return &{$target} if !$call;

    my ( $has_results, @results ) = defined wantarray || $call->[0]{is_plain};
    if    (wantarray)    { @results = &{$target} }
    elsif ($has_results) { $results[0] = &{$target} }
    else                 { &{$target} }
    {
        local $state{busy} = 1;
        my $error = 0 + $!;
        _leave( $call, $has_results && \@results );
        $! = $error;    ## no critic (RequireLocalizedPunctuationVars)
    }
    return wantarray ? @results : $results[0];
}

sub lsub : lvalue { return &{$DB::sub} }

# A new thread needs a connection of its own.
sub CLONE { $process = 0; return }

my $hook = B::svref_2object( \&sub )->START;

END {
    if ( !( $^P & 1 ) || ${ B::svref_2object( \&{'DB::sub'} )->START } != ${$hook} ) {
        _send( _texts( 'missed', 'another tool displaced the recorder: it took over the Perl debugger hook' ) );
    }
}

$^P |= 1;    ## no critic (RequireLocalizedPunctuationVars)
1;
