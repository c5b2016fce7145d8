# Does what a recorder might disturb, and prints what it sees.
use v5.36;
use Carp qw(croak);

package Loud {
    use overload map { $_ => \&noise } qw("" 0+ bool == eq);
    sub noise     (@)       { say 'an operator was called'; return 1 }
    sub TIESCALAR ($class)  { return bless [], $class }
    sub FETCH     ($self)   { say 'fetched'; return 1 }
    sub touch     ($self)   { return $self }
    sub refuse    ($reason) { Carp::croak $reason }
}

our $total = 0;
my $ticks = 0;
my $slot;

sub tick ()                 { $total += ++$ticks; return }
sub square ($x)             { return $x * $x }
sub count ( $first, @rest ) { return 1 + @rest }
sub context ()              { return wantarray ? 'list' : 'scalar' }
sub who ()                  { return join q{ }, ( caller 0 )[ 2, 3 ] }
sub slot : lvalue           { return $slot }
sub change                  { return $_[0]++ }         ## no critic (RequireArgUnpacking)
sub noisy ()                { say wantarray // q{void}; return }
sub relay ()                { return noisy() }
sub ignore ($value)         { return }
sub squares ()              { my $sum; $sum += square($_) for 1 .. 50; return $sum }

if (@ARGV) { squares(); exit }

my $loud = bless { a => 1, b => 2, c => 3 }, 'Loud';
my $visits;
while ( my ($key) = each %{$loud} ) { $loud->touch; last if ++$visits > 9 }
tie my $tied, 'Loud';
ignore($tied);
ignore(undef);
ignore( 1 == 1 );
relay();
my $number = 1;
change($number);
slot() = 7;
tick() for 1 .. 3;
'text' =~ /(e)/x or croak;
{
    local $! = 2;
    say join q{ }, $visits, $number, $slot, count( 1, 2, 3 ), context(), scalar context(), who(), $1, 0 + $!;
}
eval { Loud::refuse('no'); 1 } or print $@;
STDOUT->flush;

squares();
my $child = fork // croak;
if ( !$child ) { squares(); exit }
waitpid $child, 0;
system $^X, $0, 'child';
Loud::refuse('the end');
